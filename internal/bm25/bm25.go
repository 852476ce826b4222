// Package bm25 ranks short texts against a query.
package bm25

import (
	"cmp"
	"math"
	"slices"
	"strings"
	"unicode"
)

// The customary weights of a word's repeats, and of a text's length.
const (
	k1 = 1.2
	b  = 0.75
)

// An Index does not change, and is safe for concurrent use.
type Index struct {
	postings map[string][]posting
	lengths  []float64
	average  float64
}

type posting struct{ text, count int32 }

// New indexes texts.
func New(texts []string) *Index {
	index := &Index{postings: map[string][]posting{}, lengths: make([]float64, len(texts))}
	for i, text := range texts {
		for _, word := range words(text) {
			index.lengths[i]++
			if list := index.postings[word]; len(list) > 0 && list[len(list)-1].text == int32(i) {
				list[len(list)-1].count++
			} else {
				index.postings[word] = append(list, posting{int32(i), 1})
			}
		}
		index.average += index.lengths[i] / float64(len(texts))
	}
	return index
}

// Search returns the positions of up to limit texts that share a word with
// query, best first. Of equals, the earlier comes first.
func (x *Index) Search(query string, limit int) []int {
	terms := words(query)
	slices.Sort(terms)
	scores := make([]float64, len(x.lengths))
	var found []int
	for _, term := range slices.Compact(terms) {
		list := x.postings[term]
		rarity := math.Log1p((float64(len(scores)-len(list)) + 0.5) / (float64(len(list)) + 0.5))
		for _, p := range list {
			if scores[p.text] == 0 {
				found = append(found, int(p.text))
			}
			count := float64(p.count)
			scores[p.text] += rarity * count * (k1 + 1) / (count + k1*(1-b+b*x.lengths[p.text]/x.average))
		}
	}
	slices.SortFunc(found, func(i, j int) int { return cmp.Or(cmp.Compare(scores[j], scores[i]), i-j) })
	return found[:min(len(found), max(limit, 0))]
}

// words splits prose and identifiers alike. A camelCase word counts in its
// parts and in each pair of them, so that "github" finds createGitHubIssue.
// Scripts without spaces count likewise, by the character.
func words(text string) []string {
	var all []string
	for field := range strings.FieldsFuncSeq(text, func(r rune) bool {
		return !unicode.IsLetter(r) && !unicode.IsNumber(r) && !unicode.IsMark(r)
	}) {
		before, start, previous := 0, 0, rune(0)
		endPart := func(end int) {
			if all = append(all, normal(field[start:end])); start > 0 {
				all = append(all, normal(field[before:end]))
			}
			before, start = start, end
		}
		for i, r := range field {
			if i > 0 && (unicode.IsUpper(r) && unicode.IsLower(previous) || unspaced(r) || unspaced(previous)) {
				endPart(i)
			}
			previous = r
		}
		if before > 0 { // more than a pair
			all = append(all, normal(field))
		}
		endPart(len(field))
	}
	return all
}

func unspaced(r rune) bool {
	return r > unicode.MaxLatin1 && unicode.In(r, unicode.Han, unicode.Hiragana, unicode.Katakana, unicode.Thai)
}

// normal gives an English word and its form in -s the same stem.
func normal(word string) string {
	word = strings.ToLower(word)
	if len(word) <= 3 {
		return word
	}
	if stem, ok := strings.CutSuffix(word, "ies"); ok {
		return stem + "y"
	}
	if !strings.HasSuffix(word, "ss") {
		word = strings.TrimSuffix(word, "s")
	}
	if len(word) > 3 {
		word = strings.TrimSuffix(word, "e")
	}
	return word
}
