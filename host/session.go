package host

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/wasmhost/wasmhost/internal/sessionstore"
	"github.com/wasmhost/wasmhost/registry"
	"github.com/wasmhost/wasmhost/sandboxfs"
)

// A Config describes a session. The zero value is a new conversation with no
// workspace.
type Config struct {
	// ID names the conversation, and is random if empty.
	ID string
	// User says whose session it is, to observers.
	User string
	// History is what was said earlier, as Responses API items. Nothing in it runs.
	History []json.RawMessage
	// ThreadStore returns the store of the conversation with that id. By
	// default it is in memory, and ends with the session.
	ThreadStore func(id string) registry.Store
	// Storage is the durable store of the session's user, behind the storage grant.
	Storage registry.Store

	// Workspace is the folder of the one environment, "local". If it is
	// empty, that environment has no folder.
	Workspace string
	// Context is the sandbox context of that environment. By default it is
	// the workspace-write preset.
	Context *sandboxfs.Context
	// Environments, if there are any, replace that environment. One whose Dir
	// is not an absolute path on this machine is left out.
	Environments []registry.Environment
	// Ready, if set, is asked at each call which environments it may use.
	Ready func(environment string) bool

	// Facts are what gates decide on, unless a turn has its own.
	Facts registry.Facts
	// Core has core tools of this session alone. They come first.
	Core []registry.Contributor
	// Dynamic has the tools that the embedding client runs; see [Session.Answer].
	Dynamic []DynamicTool
	// Reviewer restricts the session to the tools of Core.
	Reviewer bool
	// Withhold leaves tools out of every step; see [registry.PlanConfig].
	Withhold func(*registry.Tool) (reason, fix string)

	// Client says who the user is reached through.
	Client Client

	// Hooks run in this order.
	Hooks []Hook
	// Events gets this session's events, as the registry's sink gets those of all.
	Events func(registry.Event)
	// Analytics gets the session's analytics events. They go nowhere else.
	Analytics func(AnalyticsEvent)
}

// ErrEnded is the error of a step that was asked of an ended turn or a closed
// session, and the cause of the calls that this aborted.
var ErrEnded = errors.New("the turn has ended")

// A Session is one conversation.
type Session struct {
	id, user  string
	registry  *registry.Registry
	observers []registry.Observer
	items     []registry.ItemContributor
	sinks     sinks
	analytics func(AnalyticsEvent)
	hooks     []Hook
	client    Client

	facts    registry.Facts
	core     []registry.Contributor
	reviewer bool
	withhold func(*registry.Tool) (reason, fix string)
	dynamic  *dynamicTools
	lastPlan atomic.Pointer[registry.Plan]

	environments []registry.Environment
	ready        func(string) bool
	permissions  permissions
	stores       registry.Stores
	floor        *floor

	// err is a fault in the configuration, which every step reports.
	err    error
	ctx    context.Context
	cancel context.CancelCauseFunc

	mu      sync.Mutex
	history history
	callIDs map[string]bool
}

// NewSession opens a session on a registry. It starts no goroutine. If the
// configuration is faulty, [Turn.NextStep] says how.
func NewSession(tools *registry.Registry, config Config) *Session {
	s := &Session{
		id:        cmp.Or(config.ID, newID("session")),
		user:      config.User,
		registry:  tools,
		observers: tools.Observers(),
		items:     tools.ItemContributors(),
		sinks:     sinks{}.with(tools.Sink()).with(config.Events),
		analytics: config.Analytics,
		hooks:     slices.Clone(config.Hooks),
		client:    config.Client,
		facts:     config.Facts,
		core:      slices.Clone(config.Core),
		reviewer:  config.Reviewer,
		withhold:  config.Withhold,
		dynamic:   newDynamicTools(config.Dynamic),
		ready:     config.Ready,
		stores:    registry.Stores{Thread: registry.NewMemoryStore(), Storage: config.Storage},
		floor:     newFloor(),
		callIDs:   map[string]bool{},
	}
	s.ctx, s.cancel = context.WithCancelCause(context.Background())
	s.stores.Session = sessionstore.New(s.ctx)
	if config.ThreadStore != nil {
		s.stores.Thread = config.ThreadStore(s.id)
	}
	s.environments, s.err = environmentsOf(config)
	if err := s.Append(config.History...); err != nil {
		s.err = errors.Join(s.err, fmt.Errorf("the earlier history: %w", err))
	}
	s.err = errors.Join(s.err, checkHooks(s.hooks))
	return s
}

// ID returns the conversation's id.
func (s *Session) ID() string { return s.id }

// Close ends the session and its turns. Calls under way are aborted.
func (s *Session) Close() { s.cancel(ErrEnded) }

// Context returns a context that ends when the session is closed.
func (s *Session) Context() context.Context { return s.ctx }

func newID(kind string) string { return kind + "_" + rand.Text() }
