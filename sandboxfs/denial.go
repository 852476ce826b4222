package sandboxfs

import (
	"fmt"
	"strconv"
	"strings"
	"syscall"
	"unicode"
)

// DeniedError says that the sandbox refused an operation. It reveals neither
// whether a denied path exists nor where a link leads.
type DeniedError struct {
	Op   string
	Path string // as the caller spelled it
	Rule string // why
	Fix  string // what would allow it; empty if no flag does
}

func (e *DeniedError) Error() string {
	fix := "no flag allows it"
	if e.Fix != "" {
		fix = "to allow it: " + e.Fix
	}
	return fmt.Sprintf("%s %q denied: %s; %s", e.Op, e.Path, printable(e.Rule), printable(fix))
}

// Unwrap returns EACCES, which makes the error an [io/fs.ErrPermission].
func (e *DeniedError) Unwrap() error { return syscall.EACCES }

func printable(text string) string {
	var b strings.Builder
	for _, r := range text {
		if unicode.IsGraphic(r) {
			b.WriteRune(r)
		} else {
			b.WriteString(strings.Trim(strconv.QuoteRune(r), "'"))
		}
	}
	return b.String()
}

func (r request) denied(rule, fix string) error {
	return &DeniedError{Op: r.op, Path: r.name, Rule: rule, Fix: fix}
}

const workspaceFix = "name a workspace with --workspace DIR"

// explain words why v, the verdict on path, is too little for r.
func (f *FS) explain(r request, path string, v verdict) error {
	p := f.policy
	inWorkspace := p.dir != "" && within(path, p.dir)
	grant := string(r.need.access())
	if !inWorkspace {
		grant += ":" + toHost(path)
	}
	short := v.context < r.need

	switch {
	case short && v.cause == forbiddenPath:
		return r.denied("the host's own files are always denied", "")
	case short && v.cause == denyGlob:
		return r.denied(fmt.Sprintf("it matches the deny glob %q", v.detail), "leave out --deny "+shellWord(v.detail))
	case short && v.cause == denyEntry:
		return r.denied(fmt.Sprintf("the sandbox context denies %q", p.display(v.detail)), "")
	case short && v.cause == readOnlyName:
		return r.denied(v.detail+" is always read-only, because other programs run or obey what is in it", "")
	case short && v.cause == readOnlyPath:
		return r.denied("the path is protected as read-only, like all that the host loads or other programs obey", "")
	case short && v.cause == pinnedLink:
		return r.denied("it is a link on the way to a protected path", "")
	case r.need == writable && p.readOnlyTool:
		return r.denied("the tool declared itself read-only", "")
	case short && v.cause == readEntry && inWorkspace:
		fix := "--sandbox " + string(WorkspaceWrite)
		if v.granted < r.need {
			fix += " and " + f.hint(grant)
		}
		return r.denied("the sandbox is read-only here", fix)
	case short && v.cause == readEntry:
		return r.denied("the sandbox is read-only here", f.hint(grant))
	case p.dir == "" && p.narrowed:
		return r.denied("there is no workspace", workspaceFix+", or "+f.hint(grant))
	case p.dir == "":
		return r.denied("there is no workspace", workspaceFix)
	case short && inWorkspace:
		return r.denied("the sandbox context has no entry for it", "--sandbox "+string(WorkspaceWrite))
	case short:
		return r.denied("it is outside the workspace", f.hint(grant))
	}
	return r.denied(fmt.Sprintf("the extension has no %s grant for it", r.need.access()), f.hint(grant))
}

// explainLink refuses what lies behind a link, in words that are the same wherever it leads.
func (f *FS) explainLink(r request) error {
	return r.denied("a symbolic link leads out of what may be read",
		f.hint(string(r.need.access())+":PATH")+", where PATH is the link's absolute target, unless a deny rule covers that")
}

func (f *FS) hint(grant string) string {
	switch guest := f.config.Guest; {
	case guest == nil:
		return "give the sandbox context an entry for " + shellWord(grant)
	case guest.Hint != nil:
		return guest.Hint(grant)
	}
	return "--allow " + shellWord(grant)
}

// shellWord quotes text that a guest may have chosen, and a user may paste.
func shellWord(text string) string {
	special := func(r rune) bool {
		return !unicode.IsLetter(r) && !unicode.IsDigit(r) && !strings.ContainsRune("_-+=.,:/@", r)
	}
	if !strings.ContainsFunc(text, special) {
		return text
	}
	return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'"
}
