package broker

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"

	"github.com/wasmhost/wasmhost/abi"
	"github.com/wasmhost/wasmhost/internal/printable"
	"github.com/wasmhost/wasmhost/internal/units"
)

func fail(code abi.Code, format string, args ...any) error {
	return &abi.Error{Code: code, Message: printable.Line(fmt.Sprintf(format, args...))}
}

// explain words an error of the network, which may quote what a server sent.
func (e *exchange) explain(ctx context.Context, h *hop, err error) error {
	if refused, ok := errors.AsType[*addressError](err); ok {
		return refused.denial(e.policy, h.destination)
	}
	if errors.Is(err, errTooLarge) {
		return fail(abi.CodeLimit, "%s: the response is larger than %s; ask for less, or raise limits.message", h, units.Bytes(e.policy.MaxBody))
	}
	switch ctx.Err() {
	case context.DeadlineExceeded:
		return fail(abi.CodeLimit, "%s: no whole response came in time: %v", h, context.Cause(ctx))
	case context.Canceled:
		return fail(abi.CodeFailed, "%s: stopped: %v", h, context.Cause(ctx))
	}
	text := e.sent.text(err.Error())
	if untrusted(err) {
		return fail(abi.CodeFailed, "%s: %.500s; if the authority is your own, name its PEM file in network.ca_file", h, text)
	}
	return fail(abi.CodeFailed, "%s: %.500s", h, text)
}

// untrusted goes by elimination: on macOS an unknown authority has no error type.
func untrusted(err error) bool {
	_, unverified := errors.AsType[*tls.CertificateVerificationError](err)
	_, wrongName := errors.AsType[x509.HostnameError](err)
	_, invalid := errors.AsType[x509.CertificateInvalidError](err)
	return unverified && !wrongName && !invalid
}

func (p *Policy) fix(grant string) string { return "to allow it, use " + p.Hint(grant) }
