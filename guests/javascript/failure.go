package main

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/dop251/goja"
)

const (
	maxShownLines = 5
	maxMessage    = 16 << 10
)

// thrown is a value that the script threw, or rejected a promise with.
type thrown struct{ value goja.Value }

func (thrown) Error() string { return "an exception" }

// explain words a failure for the model, with the lines of the script that led to it.
func (e *engine) explain(err error) error {
	if overflow, ok := errors.AsType[*goja.StackOverflowError](err); ok {
		return e.locate(fmt.Sprintf("RangeError: calls are nested more than %d deep: look for endless recursion", maxDepth), linesIn(stackText(overflow.Stack())))
	}
	if syntax, ok := errors.AsType[*goja.CompilerSyntaxError](err); ok {
		return e.explainSyntax(syntax)
	}
	if exception, ok := errors.AsType[*goja.Exception](err); ok {
		return e.explainThrown(exception.Value(), stackText(exception.Stack()))
	}
	if rejection, ok := errors.AsType[thrown](err); ok {
		return e.explainThrown(rejection.value, "")
	}
	return err
}

func (e *engine) explainSyntax(syntax *goja.CompilerSyntaxError) error {
	message := "SyntaxError: " + syntax.Message
	if syntax.File == nil {
		return errors.New(message)
	}
	lines := strings.Split(strings.TrimRight(e.source, " \t\r\n"), "\n")
	line := syntax.File.Position(syntax.Offset).Line
	if line > len(lines) {
		// The parser has run into the function that the script is put in.
		message, line = "SyntaxError: the script ends too soon: a bracket or a quote is left open, or closed twice", len(lines)
	} else if words := strings.Fields(lines[line-1]); len(words) > 0 && (words[0] == "import" || words[0] == "export") {
		message += "; a script is no module, and has only tools and the globals that exec describes"
	}
	return e.locate(message, []int{line})
}

func (e *engine) explainThrown(value goja.Value, stack string) error {
	message := "the script threw a value that cannot be shown"
	if shown, err := e.show(nil, value); err == nil {
		message = shown.String()
	}
	// Reading a property may run the script's code, and throw.
	_ = e.vm.Try(func() {
		object, _ := value.(*goja.Object)
		if object == nil || object.Get("stack") == nil {
			message = "the script threw " + message
		} else {
			stack = strings.TrimPrefix(object.Get("stack").String(), message)
		}
	})
	lines := linesIn(stack)
	if len(lines) > 0 && strings.HasPrefix(message, "TypeError") {
		// goja says only that something is undefined.
		for name, why := range e.missing {
			if strings.Contains(message, "member '"+name+"'") || strings.Contains(message, "of undefined") && strings.Contains(e.line(lines[0]), "tools."+name+".") {
				message = "TypeError: " + why
			}
		}
	}
	return e.locate(message, lines)
}

var position = regexp.MustCompile(`(?m)^\tat .*` + regexp.QuoteMeta(scriptName) + `:(\d+):`)

func linesIn(stack string) (lines []int) {
	for _, match := range position.FindAllStringSubmatch(stack, 4*maxShownLines) {
		if line, _ := strconv.Atoi(match[1]); !slices.Contains(lines, line) {
			lines = append(lines, line)
		}
	}
	return lines[:min(len(lines), maxShownLines)]
}

func (e *engine) locate(message string, lines []int) error {
	message = fmt.Sprintf("%.*s", maxMessage, message)
	for _, number := range lines {
		if text := e.line(number); text != "" {
			message += fmt.Sprintf("\n  at line %d: %.160s", number, text)
		}
	}
	return errors.New(message)
}

// line is empty for the call of the function around the script.
func (e *engine) line(number int) string {
	for text := range strings.Lines(e.source) {
		if number--; number == 0 {
			return strings.TrimSpace(text)
		}
	}
	return ""
}
