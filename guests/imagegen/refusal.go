package main

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"time"

	"github.com/wasmhost/wasmhost/abi"
)

// usageLimits are the error codes and types that mean an allowance is spent.
var usageLimits = []string{
	"usage_limit_reached", "usage_limit_exceeded", "organization_usage_limit_exceeded",
	"insufficient_quota", "billing_hard_limit_reached", "credit_balance_exhausted",
	"api_key_spend_limit_exceeded", "project_spend_limit_exceeded", "organization_spend_limit_exceeded",
}

// A refusal is an error reply of the Images API.
type refusal struct {
	message string
	failure *failure
}

func (r *refusal) Error() string { return r.message }

func failureOf(err error) *failure {
	if r, ok := errors.AsType[*refusal](err); ok {
		return r.failure
	}
	return nil
}

type apiError struct {
	Message  string `json:"message"`
	Type     string `json:"type"`
	Code     string `json:"code"`
	LimitID  string `json:"limit_id"`
	ResetsAt int64  `json:"resets_at"`
	ResetsIn int64  `json:"resets_in_seconds"`
}

func refusalOf(response abi.HTTPResponse) error {
	var reply struct {
		Error apiError `json:"error"`
	}
	// A proxy's reply is no JSON, and some servers give a number as the code.
	_ = json.Unmarshal(response.Body, &reply)
	e := reply.Error
	said := fmt.Sprintf("the Images API answered %d", response.Status)
	if code := cmp.Or(e.Code, e.Type); code != "" {
		said += fmt.Sprintf(" (%.80s)", code)
	}
	said += fmt.Sprintf(": %.1000q", cmp.Or(e.Message, string(startOf(response.Body))))

	wait := retryAfter(response)
	switch {
	case slices.Contains(usageLimits, e.Code) || slices.Contains(usageLimits, e.Type):
		limit := &failure{Type: "usageLimitExceeded", LimitID: cmp.Or(e.LimitID, "image_gen")}
		if wait = cmp.Or(e.ResetsIn, wait); e.ResetsAt <= 0 && wait > 0 {
			e.ResetsAt = time.Now().Unix() + wait
		}
		until := "the user has raised it"
		if e.ResetsAt > 0 {
			limit.ResetsAt, until = &e.ResetsAt, time.Unix(e.ResetsAt, 0).UTC().Format(time.RFC3339)
		}
		return &refusal{"the usage limit for images is reached, so do not try again before " + until + "; " + said, limit}
	case response.Status == 401:
		said += "; check the key that is bound to " + keyName
	case response.Status == 404:
		said += "; check the settings base_url and model"
	case wait > 0:
		said += fmt.Sprintf("; try again in %d s", wait)
	}
	return &refusal{message: said}
}

// retryAfter returns seconds, or zero.
func retryAfter(response abi.HTTPResponse) (seconds int64) {
	if values := response.Headers["Retry-After"]; len(values) > 0 {
		seconds, _ = strconv.ParseInt(values[0], 10, 32)
	}
	return seconds
}
