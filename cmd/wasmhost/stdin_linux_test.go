package main

import (
	"os"
	"strings"
	"testing"
	"time"

	"golang.org/x/sys/unix"
)

func TestOneInterruptEndsAWaitForStdin(t *testing.T) {
	for _, line := range []string{"call echo -", "exec", "secret set imagegen OPENAI_API_KEY", "keygen --password"} {
		t.Run(line, func(t *testing.T) {
			home := t.TempDir()
			s := newServed(t, home)
			s.Args = append(s.Args[:1], strings.Fields(line)...)
			reader, writer, err := os.Pipe()
			must(t, err)
			defer reader.Close()
			defer writer.Close()
			_, err = writer.WriteString("unfinished")
			must(t, err)
			s.Stdin = reader
			must(t, s.Start())
			// Once the pipe is empty, the command is waiting for more.
			for unread, start := 1, time.Now(); unread > 0; time.Sleep(5 * time.Millisecond) {
				if unread, err = unix.IoctlGetInt(int(reader.Fd()), unix.TIOCINQ); err != nil || time.Since(start) > time.Minute {
					t.Fatalf("stdin was not read (%v)", err)
				}
			}
			must(t, s.Process.Signal(os.Interrupt))
			s.says("interrupt")
			if err := s.Wait(); err == nil {
				t.Error("the status is 0")
			}
			if written, err := os.ReadDir(home); err != nil || len(written) > 0 {
				t.Errorf("the home holds %v (%v)", written, err)
			}
		})
	}
}
