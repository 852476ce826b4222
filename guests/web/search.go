package main

import (
	"encoding/json"
	"fmt"
	"net/url"
	"strconv"
	"strings"

	"github.com/wasmhost/wasmhost/abi"
	"github.com/wasmhost/wasmhost/abi/guest"
)

// An answer is what SearXNG sends for format=json.
type answer struct {
	Results []struct {
		URL     string `json:"url"`
		Title   string `json:"title"`
		Content string `json:"content"`
	} `json:"results"`
	// Unresponsive has pairs of an engine and what went wrong with it.
	Unresponsive [][]string `json:"unresponsive_engines"`
}

// maxAnswer is many times a page of results.
const maxAnswer = 2 << 20

func search(call *guest.Call, in input, budget int) (string, error) {
	server := strings.TrimSpace(call.Settings["search_url"])
	if server == "" {
		return "", failure(abi.CodeUnavailable, "search is not set up: the user must give the web extension's setting search_url the URL of a SearXNG server. Pages can still be opened by url")
	}
	endpoint := strings.TrimSuffix(strings.TrimRight(withScheme(server), "/"), "/search") + "/search"
	number := max(in.Page, 1)
	query := url.Values{"q": {in.Query}, "format": {"json"}, "pageno": {strconv.Itoa(number)}}
	response, err := get(call, endpoint+"?"+query.Encode(), "application/json")
	if err != nil {
		return "", err
	}
	var a answer
	switch {
	case response.Status == 403:
		return "", failure(abi.CodeFailed, "%s answered with status 403, as SearXNG does when its JSON format is off: add json to search.formats in its settings.yml, or set search_url to another server", endpoint)
	case response.Status == 429:
		return "", failure(abi.CodeFailed, "%s answered with status 429: wait, or let this client pass its limiter", endpoint)
	case response.Status != 200:
		return "", failure(abi.CodeFailed, "%s answered with status %d: check the setting search_url", endpoint, response.Status)
	case len(response.Body) > maxAnswer || json.Unmarshal(response.Body, &a) != nil || a.Results == nil:
		return "", failure(abi.CodeFailed, "%s did not answer with SearXNG's JSON: check the setting search_url", endpoint)
	case len(a.Results) == 0 && len(a.Unresponsive) > 0:
		return "", failure(abi.CodeFailed, "no results, and some of the server's engines failed: %s", brief(fmt.Sprint(a.Unresponsive), 300))
	case len(a.Results) == 0:
		return "No results.", nil
	}
	var list strings.Builder
	for i, result := range a.Results {
		fmt.Fprintf(&list, "%d. %s\n%s\n%s\n\n", i+1, brief(result.Title, 200), brief(result.URL, maxURL), brief(result.Content, 400))
	}
	fmt.Fprintf(&list, "[For more results, give page=%d.]", number+1)
	return part(list.String(), in.Offset, budget), nil
}
