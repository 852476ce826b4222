// Imagegen makes and edits images through an OpenAI-compatible Images API, and
// draws a placeholder when it has no key. docs/imagegen.md describes the tool.
package main

import (
	"runtime/debug"

	"github.com/wasmhost/wasmhost/abi"
	"github.com/wasmhost/wasmhost/abi/guest"
)

const keyName = "OPENAI_API_KEY"

const description = "Makes an image from a prompt, or edits images as a prompt says. " +
	"For an edit give either referenced_image_paths or num_last_images_to_include; for a new image give neither. " +
	"Returns the image, and the path of its copy under " + folder + "/."

const withoutKey = "Draws only an abstract placeholder, which is no picture of the subject, because no " + keyName +
	" is bound. Until one is, nothing is generated or edited: tell the user so."

const inputSchema = `{"type":"object","properties":{` +
	`"prompt":{"type":"string","minLength":1,"maxLength":32000,"description":"what the image should show, or what to change"},` +
	`"referenced_image_paths":{"type":"array","items":{"type":"string"},"maxItems":5,"description":"PNG, JPEG or WebP files to edit or to work from"},` +
	`"num_last_images_to_include":{"type":"integer","minimum":1,"maximum":5,"description":"how many of the conversation's latest images to edit or to work from"}` +
	`},"required":["prompt"],"additionalProperties":false}`

func init() {
	// The collector cannot see the sandbox's limit.
	debug.SetMemoryLimit(256 << 20)

	guest.Register(
		guest.Extension{
			Name:        "imagegen",
			Version:     "1.0.0",
			Description: "Makes and edits images.",
			Namespace:   "image_gen",
			Settings: []guest.Setting{
				{Name: "base_url", Description: "the root of an OpenAI-compatible API", Default: "https://api.openai.com/v1"},
				{Name: "model", Description: "the image model", Default: "gpt-image-2"},
			},
			Needs: []guest.Need{
				{Grant: "read", Reason: "to read the images that a call names"},
				{Grant: "write:" + folder, Reason: "to save the images that it makes"},
				{Grant: "history", Reason: "to edit the latest images of the conversation"},
				{Grant: "net:{base_url}", Reason: "to send the prompt and those images to the Images API"},
				{Grant: "secret:" + keyName + "@{base_url}", Reason: "to sign in to the Images API", Unmet: withoutKey},
			},
			// An image can take minutes, and passes through several encodings.
			Limits: abi.Limits{TimeoutMS: 300_000, MemoryBytes: 512 << 20},
		},
		guest.Func("imagegen", description, imagegen).WithInputSchema(inputSchema),
	)
}

func main() {}
