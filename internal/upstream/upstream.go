// Package upstream takes tools from other MCP servers.
package upstream

import (
	"cmp"
	"context"
	"crypto/x509"
	"errors"
	"fmt"
	"net/netip"
	"net/url"
	"regexp"
	"slices"
	"sync"
	"time"

	"github.com/wasmhost/wasmhost/abi"
	"github.com/wasmhost/wasmhost/internal/excerpt"
	"github.com/wasmhost/wasmhost/registry"
)

// A Server is an MCP server whose tools a model may use. It runs outside the
// sandbox. It has either a Command or a URL.
type Server struct {
	// Name is the namespace of its tools.
	Name string

	// Command is started with Args in Dir, and spoken to on its standard
	// streams. Env is its whole environment, as KEY=VALUE.
	Command string
	Args    []string
	Dir     string
	Env     []string
	// SecretEnv gives further variables at each start. Their values are
	// taken out of all that the server says.
	SecretEnv func(context.Context) (map[string]string, error)

	// URL is a Streamable HTTP endpoint. Redirects are not followed.
	URL string
	// Token gives the bearer token, or "", at each connection. It too is
	// taken out of all that the server says.
	Token func(context.Context) (string, error)
	// Proxy and RootCAs default to none and to the system's.
	Proxy   *url.URL
	RootCAs *x509.CertPool

	// Exposure is that of all its tools, by default direct.
	Exposure abi.Exposure
	// Parallel lets its calls run beside others of their session.
	Parallel bool
	// StartupTimeout bounds connecting and listing the tools, by default to
	// 10 seconds. Timeout bounds a call, by default to 60.
	StartupTimeout, Timeout time.Duration
}

var nameForm = regexp.MustCompile(`^[A-Za-z0-9_][A-Za-z0-9_-]{0,63}$`)

// Validate reports what is wrong with the description. It contacts nothing.
func (u Server) Validate() error {
	switch {
	case !nameForm.MatchString(u.Name) || u.Name == abi.DefaultNamespace:
		return fmt.Errorf("the name %s must be 1 to 64 letters, digits, _ or -, and not %q", excerpt.Quote(u.Name), abi.DefaultNamespace)
	case (u.Command == "") == (u.URL == ""):
		return errors.New("give it either a command or a url")
	case u.Exposure != "" && !u.Exposure.Valid():
		return fmt.Errorf("%s is not an exposure: write direct, deferred, direct_model_only, deferred_model_only, code_mode_only or hidden", excerpt.Quote(string(u.Exposure)))
	case u.URL == "":
		return nil
	}
	// The text is left out of the errors, since it may hold a password.
	switch endpoint, err := url.Parse(u.URL); {
	case err != nil || endpoint.Hostname() == "" || endpoint.Scheme != "http" && endpoint.Scheme != "https":
		return errors.New(`its url is not one such as "https://mcp.example.com/mcp"`)
	case endpoint.User != nil:
		return errors.New("its url holds a user name or a password: give it a token instead")
	}
	return nil
}

func onThisMachine(endpoint *url.URL) bool {
	address, err := netip.ParseAddr(endpoint.Hostname())
	return endpoint.Hostname() == "localhost" || err == nil && address.IsLoopback()
}

// Set is a contributor for [registry.Builder.MCPTools]. Each server has
// one connection, which all sessions share. It is made at the first step, and
// made again whenever it is lost.
//
// The zero value is empty and ready, and it is safe for concurrent use.
type Set struct {
	mu     sync.Mutex
	links  []*link // replaced, never changed in place
	closed bool
}

// Put adds a server, or replaces the one of that name.
func (s *Set) Put(server Server) error {
	if err := server.Validate(); err != nil {
		return err
	}
	server.StartupTimeout = cmp.Or(server.StartupTimeout, 10*time.Second)
	server.Timeout = cmp.Or(server.Timeout, time.Minute)
	return s.replace(server.Name, newUpstreamLink(server))
}

// Remove stops the server of that name, if there is one.
func (s *Set) Remove(name string) { _ = s.replace(name, nil) }

func (s *Set) replace(name string, next *link) error {
	s.mu.Lock()
	if s.closed {
		s.mu.Unlock()
		return errUpstreamClosed
	}
	links := slices.Clone(s.links)
	i := slices.IndexFunc(links, func(l *link) bool { return l.Name == name })
	if i < 0 {
		i, links = len(links), append(links, nil)
	}
	old := links[i]
	if links[i] = next; next == nil {
		links = slices.Delete(links, i, i+1)
	}
	s.links = links
	s.mu.Unlock()
	if old != nil {
		old.close()
	}
	return nil
}

// Close stops every server, with the processes that it started.
func (s *Set) Close() {
	s.mu.Lock()
	links := s.links
	s.links, s.closed = nil, true
	s.mu.Unlock()
	var closing sync.WaitGroup
	for _, link := range links {
		closing.Go(link.close)
	}
	closing.Wait()
}

func (s *Set) current() []*link {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.links
}

func (s *Set) find(name string) *link {
	for _, link := range s.current() {
		if link.Name == name {
			return link
		}
	}
	return nil
}

// Accessible reports whether the server is connected and has listed its tools.
// It waits as a step does.
func (s *Set) Accessible(ctx context.Context, name string) bool {
	s.started()
	link := s.find(name)
	return link != nil && link.settled(ctx).connection != nil
}

// selection owns the corner of a session's store that names its selected servers.
const selection = "core:selected-servers"

// Select adds a server to the selection of the session that has these stores.
// If its exposure is deferred, that session then has its tools as direct ones.
func (s *Set) Select(ctx context.Context, stores registry.Stores, name string) error {
	_, err := stores.Session.Write(ctx, selection, registry.Change{Key: name})
	return err
}

func (l *link) isSelected(ctx context.Context, stores registry.Stores) bool {
	if l.Exposure != abi.ExposureDeferred || stores.Session == nil {
		return false
	}
	entry, err := stores.Session.Get(ctx, selection, l.Name)
	return err == nil && entry.Found
}

// started starts all servers at once, so that the waits for them overlap.
func (s *Set) started() []*link {
	links := s.current()
	for _, link := range links {
		link.start()
	}
	return links
}

// Refresh asks a server for its tools now, connecting first if need be. It
// returns why the server is not accessible, or nil.
func (s *Set) Refresh(ctx context.Context, name string) error {
	link := s.find(name)
	if link == nil {
		return fmt.Errorf("there is no MCP server %s", excerpt.Quote(name))
	}
	return link.refresh(ctx)
}

// Tools returns the tools that the servers listed last, even if they are down now.
func (s *Set) Tools() (tools []registry.Executor) {
	for _, link := range s.current() {
		tools = append(tools, link.state.Load().tools...)
	}
	return tools
}

// StepTools returns the tools of the servers that are up, and names the others
// in the error. It waits only for a server's first attempt to connect.
func (s *Set) StepTools(ctx context.Context, stores registry.Stores) (tools []registry.Executor, err error) {
	var problems []error
	for _, link := range s.started() {
		state := link.settled(ctx)
		switch {
		case state.connection == nil:
		case link.isSelected(ctx, stores):
			for _, tool := range state.tools {
				tools = append(tools, selectedUpstreamTool{tool.(*remoteTool)})
			}
		default:
			tools = append(tools, state.tools...)
		}
		problems = append(problems, state.problem)
	}
	return tools, errors.Join(problems...)
}

// WhyNot tells [registry.Plan.Explain] why a server's tool is missing.
func (s *Set) WhyNot(name registry.Name) (reason, fix string) {
	if link := s.find(name.Namespace); link != nil {
		if state := link.state.Load(); state.connection == nil {
			return state.problem.Error(), "it is tried again by itself; if it stays down, correct that error"
		}
	}
	return "", ""
}
