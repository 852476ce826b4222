package main

import (
	"bytes"
	"context"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"image/png"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/openai/openai-go/v3"
	"github.com/openai/openai-go/v3/option"

	"github.com/wasmhost/wasmhost/host"
	"github.com/wasmhost/wasmhost/host/wasm"
	"github.com/wasmhost/wasmhost/internal/testguest"
	"github.com/wasmhost/wasmhost/registry"
	"github.com/wasmhost/wasmhost/sandboxfs"
)

const (
	tool    = "image_gen.imagegen"
	testKey = "sk-for-loopback"
	// The guest looks no further into an image than its signature.
	aPNG, aJPEG, aWebP = "\x89PNG\r\n\x1a\n", "\xff\xd8\xff", "RIFF....WEBP"
)

func b64(data string) string { return base64.StdEncoding.EncodeToString([]byte(data)) }

func imageReply(data string) string {
	return `{"created":1,"data":[{"b64_json":"` + b64(data) + `","revised_prompt":"as drawn"}]}`
}

// An api is an Images API on loopback that gives one reply to every POST.
type api struct {
	*httptest.Server
	mu       sync.Mutex
	status   int
	reply    string
	requests []string
}

func newAPI(t *testing.T, status int, reply string) *api {
	a := &api{status: status, reply: reply}
	a.Server = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		a.mu.Lock()
		defer a.mu.Unlock()
		if r.Method == http.MethodGet {
			fmt.Fprint(w, aPNG+"linked")
			return
		}
		a.requests = append(a.requests, summarize(r))
		w.Header().Set("Content-Type", "application/json")
		if strings.Contains(a.reply, "slow down") {
			w.Header().Set("Retry-After", "20")
		}
		w.WriteHeader(a.status)
		fmt.Fprint(w, strings.ReplaceAll(a.reply, "SERVER", "http://"+r.Host))
	}))
	t.Cleanup(a.Close)
	return a
}

// summarize writes a request so that equal meaning gives equal text.
func summarize(r *http.Request) string {
	head := fmt.Sprintln(r.Method, r.URL.Path, r.Header.Get("Authorization"))
	form, err := r.MultipartReader()
	if err != nil {
		var fields map[string]string
		err := json.NewDecoder(r.Body).Decode(&fields)
		return fmt.Sprint(head, r.Header.Get("Content-Type"), fields, err)
	}
	var parts []string
	for part, err := form.NextPart(); err == nil; part, err = form.NextPart() {
		data, _ := io.ReadAll(part)
		parts = append(parts, fmt.Sprintln(part.FormName(), part.FileName(), part.Header.Get("Content-Type"), string(data)))
	}
	slices.Sort(parts)
	return head + strings.Join(parts, "")
}

func (a *api) seen() []string {
	a.mu.Lock()
	defer a.mu.Unlock()
	return slices.Clone(a.requests)
}

// start binds a key if there is a server to send it to.
func start(t *testing.T, server *api, setup testguest.Setup) *testguest.Agent {
	setup.Binding.Allow = []string{"requested"}
	if server != nil {
		setup.Binding.Settings = map[string]string{"base_url": server.URL + "/v1/"}
		setup.Binding.Secrets = map[string]func(context.Context) (string, error){
			keyName: func(context.Context) (string, error) { return testKey, nil },
		}
	}
	return testguest.Start(t, testguest.Load(t, "guests/imagegen"), setup)
}

// generate makes a call that must succeed, and returns its value and its image.
func generate(t *testing.T, agent *testguest.Agent, arguments string) (value result, image string) {
	t.Helper()
	got := agent.Call(tool, arguments)
	if !got.Success || len(got.Content) != 2 {
		t.Fatalf("%s: %s\n%s", arguments, got.Text(), agent.Log())
	}
	if err := json.Unmarshal(got.Output.Value, &value); err != nil || value.Message != got.Text() {
		t.Fatalf("the value %.200s does not say what the model reads (%v)", got.Output.Value, err)
	}
	return value, string(got.Content[1].Data)
}

func wantFile(t *testing.T, path, want string) {
	t.Helper()
	if data, err := os.ReadFile(path); err != nil || string(data) != want {
		t.Errorf("%s holds %.40q (%v), want %.40q", path, data, err, want)
	}
}

func wantIn(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("%.1000q lacks %q", text, part)
		}
	}
}

func events(agent *testguest.Agent) (lines []string) {
	for _, e := range agent.Events() {
		line := string(e.Type)
		if e.Item != nil {
			line = fmt.Sprintf("%s %s %s", e.Type, e.Item.Kind, e.Item.Payload)
		} else if e.Legacy != nil {
			line = fmt.Sprintf("%s %s", e.Legacy.Type, e.Legacy.Payload)
		}
		lines = append(lines, strings.ReplaceAll(line, e.CallID, "ID"))
	}
	return lines
}

func descriptionIn(t *testing.T, agent *testguest.Agent) string {
	step, err := agent.Turn.NextStep(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	return step.FlatTools()[0].Description
}

func TestWithoutAKeyItDrawsAPlaceholderAndSaysSo(t *testing.T) {
	agent := start(t, nil, testguest.Setup{Files: map[string]string{"a.png": aPNG}})
	wantIn(t, descriptionIn(t, agent), "no picture of the subject")
	value, first := generate(t, agent, `{"prompt":"a lighthouse"}`)
	wantIn(t, value.Message, "no picture of the subject", "generated_images/placeholder-a-lighthouse-1.png")
	wantFile(t, value.Path, first)
	if _, err := png.Decode(strings.NewReader(first)); err != nil || !value.Placeholder {
		t.Errorf("decoding: %v; marked as a placeholder: %v", err, value.Placeholder)
	}
	edit, again := generate(t, agent, `{"prompt":"a lighthouse","referenced_image_paths":["a.png"]}`)
	wantIn(t, edit.Message, "not edited")
	if _, other := generate(t, agent, `{"prompt":"a whale"}`); again != first || other == first {
		t.Error("the placeholder should depend on the prompt, and on nothing else")
	}
}

func TestAnImageIsReturnedSavedAndReportedInOrder(t *testing.T) {
	agent := start(t, newAPI(t, 200, imageReply(aPNG+"new")), testguest.Setup{})
	if description := descriptionIn(t, agent); strings.Contains(description, "placeholder") {
		t.Errorf("with a key, the description is %q", description)
	}
	value, image := generate(t, agent, `{"prompt":"a lighthouse"}`)
	if image != aPNG+"new" || value.ImageURL != "data:image/png;base64,"+b64(image) || value.Placeholder || !filepath.IsAbs(value.Path) {
		t.Errorf("got %q and %+v", image, value)
	}
	wantFile(t, value.Path, image)
	want := []string{
		`item_started image_gen.generation {"id":"ID","status":"in_progress","revisedPrompt":null,"result":""}`,
		`image_generation_begin {"call_id":"ID"}`,
		fmt.Sprintf(`item_completed image_gen.generation {"id":"ID","status":"completed","revisedPrompt":"as drawn","result":%q,"savedPath":%q}`, b64(image), value.Path),
		fmt.Sprintf(`image_generation_end {"call_id":"ID","status":"completed","revised_prompt":"as drawn","result":%q,"saved_path":%q}`, b64(image), value.Path),
	}
	if got := events(agent); !slices.Equal(got, want) {
		t.Errorf("events:\n%s\nwant:\n%s", strings.Join(got, "\n"), strings.Join(want, "\n"))
	}
}

func TestRequestsAreThoseOfTheOpenAIClient(t *testing.T) {
	server := newAPI(t, 200, imageReply(aPNG))
	agent := start(t, server, testguest.Setup{Files: map[string]string{"a.png": aPNG + "a", "really a jpeg.png": aJPEG + "b"}})
	const prompt = "un phare \"à l'aube\"\r\n<3"
	for _, paths := range []string{`[]`, `["a.png"]`, `["a.png","really a jpeg.png"]`} {
		generate(t, agent, fmt.Sprintf(`{"prompt":%q,"referenced_image_paths":%s}`, prompt, paths))
	}

	images := openai.NewImageService(option.WithBaseURL(server.URL+"/v1"), option.WithAPIKey(testKey))
	if _, err := images.Generate(t.Context(), openai.ImageGenerateParams{Prompt: prompt, Model: openai.ImageModelGPTImage2}); err != nil {
		t.Fatal(err)
	}
	first := func() io.Reader { return openai.File(strings.NewReader(aPNG+"a"), "image-1.png", "image/png") }
	second := openai.File(strings.NewReader(aJPEG+"b"), "image-2.jpeg", "image/jpeg")
	for _, files := range []openai.ImageEditParamsImageUnion{{OfFile: first()}, {OfFileArray: []io.Reader{first(), second}}} {
		if _, err := images.Edit(t.Context(), openai.ImageEditParams{Prompt: prompt, Model: openai.ImageModelGPTImage2, Image: files}); err != nil {
			t.Fatal(err)
		}
	}
	if seen := server.seen(); !slices.Equal(seen[:3], seen[3:]) {
		t.Errorf("ours:\n%q\ntheirs:\n%q", seen[:3], seen[3:])
	}
}

func imagePart(data string) string {
	return `{"type":"input_image","image_url":"data:image/png;base64,` + b64(data) + `"}`
}

func history(items ...string) (config host.Config) {
	for _, item := range items {
		config.History = append(config.History, json.RawMessage(item))
	}
	return config
}

func TestTheLatestImagesComeFromTheEndOfTheHistory(t *testing.T) {
	server, reads := newAPI(t, 200, imageReply(aPNG)), 0
	agent := start(t, server, testguest.Setup{
		Binding: wasm.Binding{Trace: func(trace wasm.Trace) {
			if trace.Operation == "history" {
				reads++
			}
		}},
		Session: history(
			`{"role":"user","content":[{"type":"input_image","file_id":"file-1"}]}`,
			`{"role":"user","content":[`+imagePart(aPNG+"old")+`,{"type":"input_text","text":"and"},`+imagePart(aJPEG+"one")+`]}`,
			`{"type":"function_call_output","call_id":"a","output":[`+imagePart(aPNG+"two")+`]}`,
			`{"type":"custom_tool_call_output","call_id":"b","output":[`+imagePart(aWebP+"three")+`]}`,
			`{"type":"image_generation_call","id":"c","result":"`+b64(aPNG+"four")+`"}`,
			`{"role":"user","content":"input_image"}`,
		),
	})
	generate(t, agent, `{"prompt":"merge","num_last_images_to_include":4.0}`)
	sent := server.seen()[0]
	wantIn(t, sent, "image-1.jpeg image/jpeg "+aJPEG+"one", "image-2.png image/png "+aPNG+"two", "image-3.webp image/webp "+aWebP+"three", "image-4.png image/png "+aPNG+"four")
	if strings.Contains(sent, "old") || reads != 1+5 {
		t.Errorf("want one read for the length and five for items, got %d, and the request %q", reads, sent)
	}
}

func TestWrongInputCostsNoRequestAndEmitsNoItem(t *testing.T) {
	outside := filepath.Join(t.TempDir(), "private.png")
	testguest.WriteFiles(t, filepath.Dir(outside), map[string]string{"private.png": aPNG})
	server := newAPI(t, 200, imageReply(aPNG))
	agent := start(t, server, testguest.Setup{
		Files:   map[string]string{"a.png": aPNG, "notes.png": "text", "huge.png": ""},
		Session: history(`{"role":"user","content":[{"type":"input_image","file_id":"file-1"}]}`),
	})
	if err := os.Truncate(filepath.Join(agent.Workspace, "huge.png"), maxReferenceBytes+1); err != nil {
		t.Fatal(err)
	}
	for arguments, want := range map[string]string{
		`"referenced_image_paths":["a.png"],"num_last_images_to_include":1`: "not both",
		`"referenced_image_paths":["a","b","c","d","e","f"]`:                "referenced_image_paths",
		`"referenced_image_paths":["gone.png"]`:                             "gone.png",
		`"referenced_image_paths":["notes.png"]`:                            "not a PNG, JPEG or WebP",
		`"referenced_image_paths":["huge.png"]`:                             "30 MiB",
		fmt.Sprintf(`"referenced_image_paths":[%q]`, outside):               "denied",
		`"num_last_images_to_include":0`:                                    "num_last_images_to_include",
		`"num_last_images_to_include":6`:                                    "num_last_images_to_include",
		`"num_last_images_to_include":1`:                                    "only a link to it or its file id",
	} {
		agent.Fails(tool, `{"prompt":"x",`+arguments+`}`, want)
	}
	agent.Fails(tool, `{"prompt":" "}`, "blank")
	start(t, server, testguest.Setup{}).Fails(tool, `{"prompt":"x","num_last_images_to_include":2}`, "is 2, but the conversation has 0")
	if len(server.seen()) > 0 || slices.ContainsFunc(agent.Events(), func(e registry.Event) bool { return e.Item != nil }) {
		t.Errorf("requests %q, events %q", server.seen(), events(agent))
	}
}

func TestNoFileIsOverwrittenAndNoPromptLeavesTheFolder(t *testing.T) {
	agent := start(t, newAPI(t, 200, imageReply(aPNG)), testguest.Setup{Files: map[string]string{"generated_images/cat-1.png": "mine"}})
	for _, c := range [][2]string{{"Cat", "cat-2.png"}, {"../cat", "cat-3.png"}, {"?!", "image-1.png"}, {"Île d'été", "île-d-été-1.png"}} {
		generate(t, agent, fmt.Sprintf(`{"prompt":%q}`, c[0]))
		wantFile(t, filepath.Join(agent.Workspace, folder, c[1]), aPNG)
	}
	wantFile(t, filepath.Join(agent.Workspace, folder, "cat-1.png"), "mine")
}

func TestAnImageThatCannotBeSavedIsStillReturned(t *testing.T) {
	dir := t.TempDir()
	readOnly, err := sandboxfs.ReadOnly.Context(dir)
	if err != nil {
		t.Fatal(err)
	}
	for name, setup := range map[string]testguest.Setup{
		"read-only":         {Session: host.Config{Workspace: dir, Context: &readOnly}},
		"no workspace":      {Session: host.Config{Environments: []registry.Environment{{ID: "remote", Dir: "elsewhere"}}}},
		"a file in the way": {Files: map[string]string{folder: "a file"}},
		"a failed write":    {Binding: wasm.Binding{Limits: wasm.Limits{WrittenBytes: 4}}},
	} {
		agent := start(t, newAPI(t, 200, imageReply(aPNG+"paid")), setup)
		value, image := generate(t, agent, `{"prompt":"x"}`)
		left, _ := filepath.Glob(filepath.Join(agent.Workspace, folder, "*"))
		if image != aPNG+"paid" || value.Path != "" || value.NotSaved == "" || len(left) > 0 {
			t.Errorf("%s: got %q, %+v and the files %v", name, image, value, left)
		}
		wantIn(t, value.Message, "not saved: "+value.NotSaved)
	}
}

func TestOtherFormsOfReplyGiveTheirImage(t *testing.T) {
	for reply, want := range map[string][2]string{
		imageReply(aJPEG):                                                {aJPEG, ".jpeg"},
		`{"data":[{"url":"SERVER/v1/files/1"}]}`:                         {aPNG + "linked", ".png"},
		`{"data":[{"url":"data:image/webp;base64,` + b64(aWebP) + `"}]}`: {aWebP, ".webp"},
	} {
		value, image := generate(t, start(t, newAPI(t, 200, reply), testguest.Setup{}), `{"prompt":"x"}`)
		if image != want[0] || filepath.Ext(value.Path) != want[1] {
			t.Errorf("%s gave %q at %s", reply, image, value.Path)
		}
	}
}

func TestAnImageTooLargeToRepeatIsStillSavedAndReturned(t *testing.T) {
	large := aPNG + string(bytes.Repeat([]byte{7}, maxInline))
	agent := start(t, newAPI(t, 200, imageReply(large)), testguest.Setup{})
	value, image := generate(t, agent, `{"prompt":"x"}`)
	if image != large || value.ImageURL != "" {
		t.Errorf("got %d bytes of %d, and a URL of %d", len(image), len(large), len(value.ImageURL))
	}
	wantFile(t, value.Path, large)
	wantIn(t, events(agent)[2], `"status":"completed"`, `"result":""`, "savedPath")
}

func TestAFailureCompletesTheItemAndTellsTheModelWhy(t *testing.T) {
	for _, c := range []struct {
		status                  int
		reply, message, failure string
	}{
		{429, `{"error":{"type":"usage_limit_reached","message":"spent","resets_at":2000000000}}`, "before 2033-05-18T03:33:20Z",
			`,"failure":{"type":"usageLimitExceeded","limitId":"image_gen","resetsAt":2000000000}`},
		{400, `{"error":{"code":"billing_hard_limit_reached","message":"spent","param":null}}`, "usage limit",
			`,"failure":{"type":"usageLimitExceeded","limitId":"image_gen","resetsAt":null}`},
		{429, `{"error":{"code":"rate_limit_exceeded","message":"slow down"}}`, "try again in 20 s", ""},
		{400, `{"error":{"code":400,"type":"moderation_blocked","message":"not that"}}`, `400 (moderation_blocked): "not that"`, ""},
		{401, `{"error":{"code":null,"message":"wrong key ` + testKey + `"}}`, "check the key", ""},
		{502, `<html>Bad gateway`, "Bad gateway", ""},
		{200, `<html>Sign in`, "has no image", ""},
		{200, `{"data":[]}`, "has no image", ""},
		{200, `{"data":[{"b64_json":"?"}]}`, "not base64", ""},
		{200, imageReply("text"), "not a PNG", ""},
		{200, `{"data":[{"url":"SERVER/outside/1.png"}]}`, "/outside/1.png\", and fetching that failed", ""},
	} {
		server := newAPI(t, c.status, c.reply)
		agent := start(t, server, testguest.Setup{})
		if message := agent.Fails(tool, `{"prompt":"x"}`, c.message); strings.Contains(message, testKey) || len(server.seen()) != 1 {
			t.Errorf("%s: %d requests, and the message %q", c.reply, len(server.seen()), message)
		}
		wantIn(t, strings.Join(events(agent), "\n"),
			`item_completed image_gen.generation {"id":"ID","status":"failed","revisedPrompt":"x","result":""`+c.failure+"}\n"+
				`image_generation_end {"call_id":"ID","status":"failed","revised_prompt":"x","result":""`+c.failure+"}")
	}
}

func TestAWaitBecomesTheTimeOfTheReset(t *testing.T) {
	agent := start(t, newAPI(t, 429, `{"error":{"type":"usage_limit_reached","resets_in_seconds":3600}}`), testguest.Setup{})
	before := time.Now().Unix()
	agent.Fails(tool, `{"prompt":"x"}`, "usage limit")
	var item generation
	if err := json.Unmarshal(agent.Events()[2].Item.Payload, &item); err != nil {
		t.Fatal(err)
	}
	if at := *item.Failure.ResetsAt - 3600; at < before || at > time.Now().Unix() {
		t.Errorf("it resets an hour after %d, and the call began at %d", at, before)
	}
}
