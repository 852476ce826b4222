package main

import (
	"bytes"
	"net/url"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/net/html"
	"golang.org/x/net/html/atom"
)

// A renderer turns HTML into Markdown-like text as the tokens come. It builds no
// tree, so no nesting costs it stack, and no repair of bad markup costs it time.
type renderer struct {
	writer
	tokens *html.Tokenizer
	base   *url.URL
	title  string
	// skipping is the element whose content is not text, open skipDepth times.
	skipping  atom.Atom
	skipDepth int
	// lists has the next number of each open list, or bulleted.
	lists              []int
	link               string
	pre                int
	code, inCell       bool
	raised             bool // a <sup> has begun, and has no text yet
	cells              int
	mainStart, mainEnd int
}

const (
	bulleted  = -1
	maxIndent = 8
)

func render(source []byte, address string) (title, text string, err error) {
	r := renderer{tokens: html.NewTokenizer(bytes.NewReader(source)), mainStart: -1}
	r.setBase(address)
	for kind := r.tokens.Next(); kind != html.ErrorToken; kind = r.tokens.Next() {
		switch kind {
		case html.TextToken:
			r.text()
		case html.StartTagToken, html.SelfClosingTagToken, html.EndTagToken:
			r.tag(kind)
		}
		if len(r.out) > maxText {
			return "", "", errTooLong
		}
	}
	r.endLink()
	return r.title, r.mainFirst(), nil
}

// mainFirst moves menus and footers behind the content, where a page marks it.
func (r *renderer) mainFirst() string {
	text := string(r.out)
	if r.mainStart < 0 || r.mainEnd <= r.mainStart {
		return text
	}
	main := strings.TrimSpace(text[r.mainStart:r.mainEnd])
	if rest := strings.TrimSpace(text[:r.mainStart] + text[r.mainEnd:]); rest != "" {
		return main + "\n\n[The rest of the page:]\n\n" + rest
	}
	return main
}

func (r *renderer) text() {
	switch {
	case r.skipping == atom.Title && r.title == "":
		r.title = brief(string(r.tokens.Text()), 300)
	case r.skipping != 0:
	case r.pre > 0:
		r.verbatim(r.tokens.Text())
	default:
		text := r.tokens.Text()
		if r.raised && r.joinsNumber(text) {
			r.out = append(r.out, '^') // or 2<sup>32</sup> would read as 232
		}
		r.raised = false
		r.words(text)
	}
}

func (r *renderer) joinsNumber(text []byte) bool {
	last, _ := utf8.DecodeLastRune(r.out)
	first, _ := utf8.DecodeRune(text)
	return !r.space && r.breaks == 0 && r.marks == "" && unicode.IsDigit(last) && strings.ContainsRune("0123456789-−", first)
}

func (r *renderer) tag(kind html.TokenType) {
	name, _ := r.tokens.TagName()
	element, start := atom.Lookup(name), kind != html.EndTagToken
	// In XHTML, <script/> has no content to wait for. And no script runs here.
	if kind == html.SelfClosingTagToken || element == atom.Noscript {
		r.tokens.NextIsNotRawText()
	}
	if r.skipping != 0 {
		if element == r.skipping && kind == html.StartTagToken {
			r.skipDepth++
		} else if element == r.skipping && !start {
			if r.skipDepth--; r.skipDepth == 0 {
				r.skipping = 0
			}
		}
		return
	}
	switch element {
	case atom.Script, atom.Style, atom.Template, atom.Svg, atom.Iframe, atom.Noembed, atom.Noframes, atom.Title:
		if kind == html.StartTagToken {
			r.skipping, r.skipDepth = element, 1
		}
	case atom.Pre:
		r.fence(start)
	default:
		if r.pre == 0 {
			r.element(element, start)
		} else if element == atom.Br {
			r.verbatim([]byte("\n"))
		} else if element == atom.Div && start && r.breaks == 0 && !bytes.HasSuffix(r.out, []byte("\n")) {
			r.verbatim([]byte("\n")) // highlighters give each line a div, and no line end
		}
	}
}

func (r *renderer) element(element atom.Atom, start bool) {
	switch element {
	case atom.Base:
		r.setBase(r.resolve(r.attribute("href")))
	case atom.A:
		if r.endLink(); start {
			if r.link = r.resolve(r.attribute("href")); r.link != "" {
				r.openMark("[")
			}
		}
	case atom.Code:
		if start && !r.code {
			r.openMark("`")
		} else if !start && r.code {
			r.closeMark("`", "`")
		}
		r.code = start
	case atom.Sup:
		r.raised = start
	case atom.Img:
		if alt := brief(r.attribute("alt"), 300); alt != "" {
			r.words([]byte("(image: " + alt + ")"))
		}
	case atom.H1, atom.H2, atom.H3, atom.H4, atom.H5, atom.H6:
		if r.lineBreak(2); start {
			r.prefix = strings.Repeat("#", int(element.String()[1]-'0')) + " "
		} else {
			r.prefix = ""
		}
	case atom.Ul, atom.Ol, atom.Menu:
		r.list(element, start)
	case atom.Li:
		r.item(start)
	case atom.Table, atom.Tr:
		r.lineBreak(1)
		r.cells, r.inCell = 0, false
	case atom.Td, atom.Th:
		if r.inCell = start; start {
			if r.cells++; r.cells > 1 {
				r.words([]byte(" | "))
			}
		}
	case atom.Main:
		if r.lineBreak(2); start && r.mainStart < 0 {
			r.mainStart = len(r.out)
		} else if !start {
			r.mainEnd = len(r.out)
		}
	case atom.P, atom.Blockquote, atom.Section, atom.Article, atom.Header, atom.Footer, atom.Nav, atom.Aside,
		atom.Figure, atom.Form, atom.Dl, atom.Hr, atom.Details:
		r.block(2)
	case atom.Div, atom.Dt, atom.Dd, atom.Caption, atom.Figcaption, atom.Summary, atom.Address, atom.Fieldset, atom.Center:
		r.block(1)
	case atom.Br:
		r.lineBreak(1)
	case atom.Button, atom.Label, atom.Option, atom.Input, atom.Textarea:
		r.space = true
	}
}

// block starts a new line, except in a table's row.
func (r *renderer) block(lines int) {
	switch {
	case r.inCell:
		r.space = true
	case len(r.lists) > 0:
		r.lineBreak(1)
	default:
		r.lineBreak(lines)
	}
}

func (r *renderer) list(element atom.Atom, start bool) {
	if !start {
		r.lists = r.lists[:max(len(r.lists)-1, 0)]
		r.block(2)
		return
	}
	r.block(2)
	first := bulleted
	if element == atom.Ol {
		var err error
		if first, err = strconv.Atoi(r.attribute("start")); err != nil || first < 0 {
			first = 1
		}
	}
	r.lists = append(r.lists, first)
}

func (r *renderer) item(start bool) {
	r.lineBreak(1)
	if r.prefix = ""; !start {
		return
	}
	marker, depth := "- ", max(len(r.lists)-1, 0)
	if len(r.lists) > 0 && r.lists[depth] != bulleted {
		marker = strconv.Itoa(r.lists[depth]) + ". "
		r.lists[depth]++
	}
	r.prefix = strings.Repeat("  ", min(depth, maxIndent)) + marker
}

func (r *renderer) fence(start bool) {
	if start {
		if r.pre++; r.pre == 1 {
			r.lineBreak(2)
			r.words([]byte("```"))
			r.lineBreak(1)
		}
	} else if r.pre > 0 {
		if r.pre--; r.pre == 0 {
			r.lineBreak(1)
			r.words([]byte("```"))
			r.lineBreak(2)
		}
	}
}

func (r *renderer) endLink() {
	if r.link != "" {
		r.closeMark("[", "]("+r.link+")")
	}
	r.link = ""
}

func (r *renderer) attribute(name string) string {
	for more := true; more; {
		var key, value []byte
		if key, value, more = r.tokens.TagAttr(); string(key) == name {
			return string(value)
		}
	}
	return ""
}

// setBase drops what no link inherits, and a base so long that each would pay for it.
func (r *renderer) setBase(address string) {
	address, _, _ = strings.Cut(address, "?")
	if base, err := url.Parse(address); err == nil && base.Host != "" && len(address) <= maxURL {
		r.base = base
	}
}

// resolve returns the absolute URL of a link, or nothing if it leads to no other page.
func (r *renderer) resolve(href string) string {
	href = strings.TrimSpace(href)
	if href == "" || href[0] == '#' || len(href) > maxURL || r.base == nil {
		return ""
	}
	u, err := r.base.Parse(href)
	if err != nil || u.Scheme != "https" && u.Scheme != "http" && u.Scheme != "mailto" {
		return ""
	}
	return linkEscaper.Replace(u.String())
}

var linkEscaper = strings.NewReplacer(" ", "%20", "(", "%28", ")", "%29")
