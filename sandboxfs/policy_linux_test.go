package sandboxfs

import "testing"

func TestNoGrantGivesAGuestTheHostsProcess(t *testing.T) {
	everything := []Entry{{"/", Write}}
	p := compile(&Config{Context: Context{Entries: everything}, Guest: &Guest{Grants: everything}})
	for path, want := range map[string]level{"/proc/1/mem": none, "/proc/1/environ": none, "/process": writable} {
		if got := p.decide(path, false).level(); got != want {
			t.Errorf("%s has the access %s, not %s", path, got.access(), want.access())
		}
	}
}
