package testguest

import (
	"strings"

	"golang.org/x/text/encoding/unicode"
)

// PowerShell returns text as > writes it in Windows PowerShell: UTF-16 with a byte order mark, and CRLF.
func PowerShell(text string) string {
	wide, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(strings.ReplaceAll(text, "\n", "\r\n"))
	return wide
}
