package main

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"mime/multipart"
	"strings"

	"github.com/wasmhost/wasmhost/abi"
	"github.com/wasmhost/wasmhost/abi/guest"
)

// requestImage asks the Images API once. A retry could be charged twice.
func requestImage(call *guest.Call, prompt string, references []picture) (_ picture, revisedPrompt string, err error) {
	path, encode := "/images/generations", generationBody
	if len(references) > 0 {
		path, encode = "/images/edits", editBody
	}
	body, contentType, err := encode(request{Model: call.Settings["model"], Prompt: prompt, images: references})
	if err != nil {
		return picture{}, "", err
	}
	response, err := call.HTTP(abi.HTTPRequest{
		Method: "POST", URL: baseURL(call) + path, Body: body,
		Headers: map[string][]string{
			"Authorization": {"Bearer " + call.Secrets[keyName]},
			"Content-Type":  {contentType},
			"Accept":        {"application/json"},
		},
	})
	if err != nil {
		return picture{}, "", fmt.Errorf("the request to the Images API failed: %w", err)
	}
	if response.Status/100 != 2 {
		return picture{}, "", refusalOf(response)
	}
	var reply struct {
		Data []generated `json:"data"`
	}
	if json.Unmarshal(response.Body, &reply) != nil || len(reply.Data) == 0 {
		return picture{}, "", fmt.Errorf("the reply of the Images API has no image; check the setting base_url. It starts %q", startOf(response.Body))
	}
	p, err := reply.Data[0].picture(call)
	if err != nil {
		return picture{}, "", fmt.Errorf("cannot use the image that the Images API returned: %w", err)
	}
	return p, cmp.Or(reply.Data[0].RevisedPrompt, prompt), nil
}

// baseURL reads the setting as a grant does, where a bare host means HTTPS.
func baseURL(call *guest.Call) string {
	base := strings.TrimRight(strings.TrimSpace(call.Settings["base_url"]), "/")
	if !strings.Contains(base, "://") {
		return "https://" + base
	}
	return base
}

// A request has no response_format, which the GPT image models do not support.
type request struct {
	Model  string `json:"model,omitempty"`
	Prompt string `json:"prompt"`
	images []picture
}

func generationBody(r request) (body []byte, contentType string, err error) {
	body, err = json.Marshal(r)
	return body, "application/json", err
}

func editBody(r request) (body []byte, contentType string, err error) {
	var buffer bytes.Buffer
	form := multipart.NewWriter(&buffer)
	field := "image"
	if len(r.images) > 1 {
		field = "image[]"
	}
	for i, image := range r.images {
		part, err := form.CreatePart(map[string][]string{
			"Content-Disposition": {multipart.FileContentDisposition(field, fmt.Sprintf("image-%d.%s", i+1, image.format))},
			"Content-Type":        {image.mediaType()},
		})
		if err == nil {
			_, err = part.Write(image.data)
		}
		if err != nil {
			return nil, "", err
		}
	}
	if r.Model != "" {
		err = form.WriteField("model", r.Model)
	}
	err = errors.Join(err, form.WriteField("prompt", r.Prompt), form.Close())
	return buffer.Bytes(), form.FormDataContentType(), err
}

// A generated is one image of a reply.
type generated struct {
	Base64        string `json:"b64_json"`
	URL           string `json:"url"`
	RevisedPrompt string `json:"revised_prompt"`
}

func (g generated) picture(call *guest.Call) (picture, error) {
	if encoded, inline := inlineData(g.URL); inline || g.Base64 != "" {
		return decodePicture(cmp.Or(g.Base64, encoded))
	}
	if g.URL == "" {
		return picture{}, errors.New("it has neither b64_json nor url")
	}
	response, err := call.HTTP(abi.HTTPRequest{URL: g.URL})
	if err == nil && response.Status/100 != 2 {
		err = fmt.Errorf("status %d", response.Status)
	}
	if err != nil {
		// With the whole link, the user can still get what was paid for.
		return picture{}, fmt.Errorf("it is at %.4000q, and fetching that failed: %w", g.URL, err)
	}
	return pictureOf(response.Body)
}

func startOf(body []byte) []byte { return bytes.TrimSpace(body[:min(len(body), 300)]) }
