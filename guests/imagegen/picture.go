package main

import (
	"bytes"
	"encoding/base64"
	"errors"
	"fmt"
	"strings"
)

// A picture is an image file in a format that the Images API takes.
type picture struct {
	// format is both the file's extension and its media subtype.
	format string
	data   []byte
}

func (p picture) mediaType() string { return "image/" + p.format }

// pictureOf goes by the content, since names and data URLs are often wrong.
func pictureOf(data []byte) (picture, error) {
	switch {
	case bytes.HasPrefix(data, []byte("\x89PNG\r\n\x1a\n")):
		return picture{"png", data}, nil
	case bytes.HasPrefix(data, []byte("\xff\xd8\xff")):
		return picture{"jpeg", data}, nil
	case len(data) >= 12 && string(data[:4]) == "RIFF" && string(data[8:12]) == "WEBP":
		return picture{"webp", data}, nil
	}
	return picture{}, errors.New("it is not a PNG, JPEG or WebP image")
}

func decodePicture(encoded string) (picture, error) {
	data, err := base64.StdEncoding.DecodeString(encoded)
	if err != nil {
		return picture{}, fmt.Errorf("it is not base64: %w", err)
	}
	return pictureOf(data)
}

// inlineData returns the base64 of a data URL, and whether url is one.
func inlineData(url string) (string, bool) {
	_, encoded, found := strings.Cut(url, ";base64,")
	return encoded, found && strings.HasPrefix(url, "data:")
}
