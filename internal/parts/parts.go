// Package parts checks what a guest or a server wants a model to read.
package parts

import (
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/wasmhost/wasmhost/abi"
)

// imageTypes are those that models take. The type is put into a data URL.
var imageTypes = []string{"image/png", "image/jpeg", "image/gif", "image/webp"}

// IsImageType reports whether models take images of that media type.
func IsImageType(mediaType string) bool { return slices.Contains(imageTypes, mediaType) }

// Check refuses a part that no model takes, and clears what its type does not use.
func Check(part *abi.Part) error {
	switch {
	case part.Type == abi.PartText:
		*part = abi.Part{Type: abi.PartText, Text: ValidText(part.Text)}
	case part.Type != abi.PartImage:
		return fmt.Errorf("a part has the type %.40q, not text or image", part.Type)
	case !IsImageType(part.MediaType) || len(part.Data) == 0:
		return fmt.Errorf("an image needs data, and one of the media types %s", strings.Join(imageTypes, ", "))
	default:
		part.Text = ""
	}
	return nil
}

// ValidText returns text as UTF-8. It checks first, which is many times faster than mending.
func ValidText(text string) string {
	if utf8.ValidString(text) {
		return text
	}
	return strings.ToValidUTF8(text, "\uFFFD")
}
