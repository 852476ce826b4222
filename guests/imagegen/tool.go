package main

import (
	"encoding/base64"
	"errors"
	"strings"

	"github.com/wasmhost/wasmhost/abi/guest"
)

type input struct {
	Prompt string   `json:"prompt"`
	Paths  []string `json:"referenced_image_paths"`
	// Last is a float because the schema lets an integer be written as 2.0.
	Last float64 `json:"num_last_images_to_include"`
}

// maxInline is the largest image that items and the JSON value repeat in
// base64. Two copies of a larger one may not fit in a message.
const maxInline = 10 << 20

type result struct {
	Path        string `json:"path,omitempty" jsonschema:"where the image was saved"`
	NotSaved    string `json:"not_saved,omitempty" jsonschema:"why it was not saved"`
	Placeholder bool   `json:"placeholder" jsonschema:"true if it is an abstract placeholder, and no picture of the subject"`
	Message     string `json:"message"`
	ImageURL    string `json:"image_url,omitempty" jsonschema:"the image as a data URL, unless it is over 10 MiB"`

	picture picture
}

func (r result) Content() []guest.Part {
	return []guest.Part{guest.Text(r.Message), guest.Image(r.picture.mediaType(), r.picture.data)}
}

func imagegen(call *guest.Call, in input) (result, error) {
	if strings.TrimSpace(in.Prompt) == "" {
		return result{}, errors.New("the prompt is blank: say what the image should show")
	}
	references, err := referencesOf(call, in)
	if err != nil {
		return result{}, err
	}
	item := generation{ID: call.CallID, Status: "in_progress"}
	item.start(call)

	r := result{Placeholder: call.Secrets[keyName] == ""}
	name, revised := slug(in.Prompt), in.Prompt
	if r.Placeholder {
		name = "placeholder-" + name
		r.picture, err = placeholder(in.Prompt)
	} else {
		r.picture, revised, err = requestImage(call, in.Prompt, references)
	}
	if err != nil {
		item.Status, item.RevisedPrompt, item.Failure = "failed", &in.Prompt, failureOf(err)
		item.complete(call)
		return result{}, err
	}

	// From here on nothing fails the call: the image may have been paid for.
	if r.Path, err = save(call.FS(), name, r.picture); err != nil {
		r.NotSaved = err.Error()
	}
	if len(r.picture.data) <= maxInline {
		item.Result = base64.StdEncoding.EncodeToString(r.picture.data)
		r.ImageURL = "data:" + r.picture.mediaType() + ";base64," + item.Result
	}
	item.Status, item.RevisedPrompt, item.SavedPath = "completed", &revised, r.Path
	item.complete(call)
	r.Message = r.describe(len(references) > 0)
	return r, nil
}

func (r result) describe(edit bool) string {
	var text string
	if r.Placeholder {
		text = "This is an abstract placeholder, and no picture of the subject: no " + keyName + " is bound, so no image model was asked."
		if edit {
			text += " The given images were not edited or used."
		}
		text += "\n"
	}
	if r.NotSaved != "" {
		return text + "The image is in this output only. It was not saved: " + r.NotSaved
	}
	return text + "Saved to " + r.Path
}
