package main

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"github.com/wasmhost/wasmhost/abi/guest"
)

// maxReferenceBytes leaves room for the prompt in a message of the default size.
const maxReferenceBytes = 30 << 20

var errTooLarge = errors.New("the images of one edit may have 30 MiB in all: use fewer or smaller ones")

// referencesOf returns the images to edit, which are none for a new image.
func referencesOf(call *guest.Call, in input) ([]picture, error) {
	switch {
	case len(in.Paths) > 0 && in.Last > 0:
		return nil, errors.New("give either referenced_image_paths or num_last_images_to_include, not both")
	case in.Last > 0:
		return latestPictures(call, int(in.Last))
	}
	var pictures []picture
	room := int64(maxReferenceBytes)
	for _, path := range in.Paths {
		p, err := readPicture(call.FS(), path, room)
		if err != nil {
			return nil, fmt.Errorf("cannot use %.200q: %w", path, err)
		}
		pictures, room = append(pictures, p), room-int64(len(p.data))
	}
	return pictures, nil
}

func readPicture(files guest.FS, path string, room int64) (picture, error) {
	info, err := files.Stat(path)
	if err != nil {
		return picture{}, err
	}
	if info.Size > room {
		return picture{}, errTooLarge
	}
	data, err := files.ReadFile(path)
	if err != nil {
		return picture{}, err
	}
	return pictureOf(data)
}

// latestPictures returns the conversation's last images, oldest first. It
// fetches one item at a time, since any of them may hold megabytes.
func latestPictures(call *guest.Call, count int) ([]picture, error) {
	length, err := call.HistoryLen()
	if err != nil {
		return nil, err
	}
	var pictures []picture
	room := maxReferenceBytes
	for index := length - 1; index >= 0; index-- {
		items, err := call.History(index, 1)
		if err != nil {
			return nil, err
		}
		for _, url := range slices.Backward(imageURLs(items[0])) {
			p, err := inlinePicture(url)
			if err != nil {
				return nil, fmt.Errorf("cannot use image %d from the end of the conversation: %w", len(pictures)+1, err)
			}
			if room -= len(p.data); room < 0 {
				return nil, errTooLarge
			}
			if pictures = slices.Insert(pictures, 0, p); len(pictures) == count {
				return pictures, nil
			}
		}
	}
	return nil, fmt.Errorf("num_last_images_to_include is %d, but the conversation has %d: ask for fewer, or name files in referenced_image_paths", count, len(pictures))
}

func inlinePicture(url string) (picture, error) {
	encoded, inline := inlineData(url)
	if !inline {
		return picture{}, errors.New("the conversation has only a link to it or its file id: save it in the workspace, and name it in referenced_image_paths")
	}
	return decodePicture(encoded)
}

// imageURLs returns the URL of each image in an item: empty for one known by its file id.
func imageURLs(item json.RawMessage) (urls []string) {
	if !bytes.Contains(item, []byte(`"input_image"`)) && !bytes.Contains(item, []byte(`"image_generation_call"`)) {
		return nil
	}
	type part struct {
		Type string `json:"type"`
		URL  string `json:"image_url"`
	}
	var fields struct {
		Type    string `json:"type"`
		Content []part `json:"content"`
		Output  []part `json:"output"`
		Result  string `json:"result"`
	}
	// Content and output may be text. The decoder then skips them, and fills the rest.
	_ = json.Unmarshal(item, &fields)
	if fields.Type == "image_generation_call" && fields.Result != "" {
		return []string{"data:;base64," + fields.Result}
	}
	for _, p := range append(fields.Content, fields.Output...) {
		if p.Type == "input_image" {
			urls = append(urls, p.URL)
		}
	}
	return urls
}
