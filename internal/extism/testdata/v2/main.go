//go:build wasip1

// A hyper-mcp v2 plugin whose tool, do, does what its arguments say.
package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"strconv"
	"strings"
	"time"
)

type object = map[string]any

var (
	tools  = []string{"do"}
	calls  int
	opened *os.File
)

func main() {}

//go:wasmexport list_tools
func listTools() int32 {
	var listed []object
	for _, name := range tools {
		if name == "unlistable" {
			return 1
		}
		listed = append(listed, object{"name": name, "inputSchema": object{"type": "object"}, "annotations": object{"readOnlyHint": true}})
	}
	return answer(object{"tools": listed})
}

//go:wasmexport call_tool
func callTool() int32 {
	input := get(inputOffset())
	var in struct {
		Request struct {
			Name      string
			Arguments struct{ Op, Text, Body string }
		}
	}
	if json.Unmarshal([]byte(input), &in) != nil {
		return 1
	}
	calls++
	text, err := in.Request.Name, error(nil)
	if arguments := in.Request.Arguments; arguments.Op == "input" {
		text = input
	} else if text == "do" {
		text, err = do(arguments.Op, arguments.Text, arguments.Body)
	}
	if err != nil {
		text = err.Error()
	}
	return answer(object{"content": []object{{"type": "text", "text": text}}, "isError": err != nil})
}

func do(op, text, body string) (_ string, err error) {
	switch op {
	case "count":
		return strconv.Itoa(calls), nil
	case "echo":
		return text, nil
	case "setting":
		return get(configGet(put(text))), nil
	case "http":
		// The head has KEY where the setting goes.
		reply := httpRequest(put(strings.ReplaceAll(text, "KEY", get(configGet(put("key"))))), put(body))
		return fmt.Sprint(httpStatus(), " ", get(reply)), nil
	case "read":
		data, err := os.ReadFile(text)
		return string(data), err
	case "write":
		return "", os.WriteFile(text, []byte(body), 0o666)
	case "open":
		opened, err = os.Open(text)
	case "read_opened":
		other, _ := os.Open(text)
		defer other.Close()
		data, err := io.ReadAll(opened)
		return string(data), errors.Join(err, opened.Close())
	case "print":
		fmt.Println(text)
	case "panic":
		panic(text)
	case "exit":
		os.Exit(3)
	case "sleep":
		notifyLog(put(`{"data":"asleep"}`))
		time.Sleep(time.Hour)
	case "churn":
		return churn()
	case "add":
		tools = append(tools, text)
		notifyTools()
	case "log":
		notifyLog(put(text))
	case "progress":
		notifyProgress(put(text))
	case "list_roots":
		return get(listRoots()), nil
	case "create_elicitation":
		createElicitation(put("{}"))
	case "create_message":
		createMessage(put("{}"))
	case "notify_resource_updated":
		notifyResource(put("{}"))
	case "notify_prompt_list_changed":
		notifyPrompts()
	case "notify_resource_list_changed":
		notifyResources()
	}
	return "", err
}

// churn allocates, fills and frees blocks at random, and checks that each keeps its bytes.
func churn() (string, error) {
	random := rand.New(rand.NewPCG(1, 2))
	var blocks [64]uint64
	var texts [64]string
	for n := range 1500 {
		i := random.IntN(len(blocks))
		if get(blocks[i]) != texts[i] {
			return "", fmt.Errorf("a block had changed by round %d", n)
		}
		free(blocks[i])
		texts[i] = strings.Repeat(string(rune('a'+n%26)), random.IntN(1<<random.IntN(12)))
		blocks[i] = put(texts[i])
	}
	return "intact", nil
}
