package mcp

import (
	"cmp"
	"context"
	"encoding/json"
	"sync"
	"time"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/wasmhost/wasmhost/host"
	"github.com/wasmhost/wasmhost/internal/upstream"
	"github.com/wasmhost/wasmhost/registry"
)

// sessionless is the first version of the protocol with no handshake, in which
// a server asks by answering a call with its questions.
const sessionless = "2026-07-28"

// lastWithHandshake is the version before that.
const lastWithHandshake = "2025-11-25"

// replanEvery is how soon a client that is idle hears of changed tools.
const replanEvery = time.Second

// A session joins one client to one host session. It has an SDK server of its
// own, since its tools and their changes are its own.
type session struct {
	config *Config
	user   string
	// thread names the conversation, unless any new name will do.
	thread string
	server *sdk.Server
	// stopping ends when no answer to a question can come any more.
	stopping context.Context
	ctx      context.Context
	close    context.CancelFunc
	parked   parking
	// replanning starts once a client has a list that could go stale.
	replanning sync.Once

	mu sync.Mutex
	// root is the client's first. Until rootKnown, a call must ask for it.
	root      string
	rootKnown bool
	turn      *host.Turn
	// told is the tool set that the client has listed or been told has changed.
	told *registry.Plan
}

func newSession(stopping context.Context, config *Config, user, id string) *session {
	s := &session{config: config, user: user, stopping: stopping, rootKnown: config.Workspace == nil}
	s.ctx, s.close = context.WithCancel(context.Background())
	s.server = sdk.NewServer(&sdk.Implementation{Name: "wasmhost", Version: config.Version}, &sdk.ServerOptions{
		//nolint:staticcheck // Logging is deprecated, and clients still ask for it.
		Capabilities: &sdk.ServerCapabilities{Tools: &sdk.ToolCapabilities{ListChanged: true}, Logging: &sdk.LoggingCapabilities{}},
		GetSessionID: func() string { return id },
		SetCacheable: func(_ context.Context, _ sdk.Request, cacheable *sdk.Cacheable) { *cacheable = uncached },
	})
	s.announce()
	s.server.AddReceivingMiddleware(s.route)
	return s
}

// The SDK's table of tools holds just one, which stands for all. The real ones
// are the step's, and so never meet AddTool, which panics on what it dislikes.
var standIn = &sdk.Tool{Name: "any", InputSchema: json.RawMessage(`{"type":"object"}`)}

// announce makes the SDK send tools/list_changed, as each protocol has it.
func (s *session) announce() { s.server.AddTool(standIn, s.callTool) }

type toolNameKey struct{}

func (s *session) route(next sdk.MethodHandler) sdk.MethodHandler {
	return func(ctx context.Context, method string, request sdk.Request) (sdk.Result, error) {
		switch request := request.(type) {
		case *sdk.ServerRequest[*sdk.InitializeParams]:
			// The SDK would agree on the older version, and then go by the offered one.
			request.Params.ProtocolVersion = min(request.Params.ProtocolVersion, lastWithHandshake)
		case *sdk.ListToolsRequest:
			return s.listTools(ctx, request)
		case *sdk.CallToolRequest:
			ctx = context.WithValue(ctx, toolNameKey{}, request.Params.Name)
			request.Params.Name = standIn.Name
		case *sdk.ServerRequest[*sdk.SubscriptionsListenParams]:
			// Another replica may have given this client its list.
			if _, err := s.stepForList(ctx, request.Session); err != nil {
				return nil, err
			}
		}
		return next(ctx, method, request)
	}
}

// currentTurn opens the host session if need be, and replaces the turn if it is ended.
func (s *session) currentTurn(peer *sdk.ServerSession, ended *host.Turn) (*host.Turn, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.turn != nil {
		if s.turn == ended {
			s.turn = ended.Session().StartTurn(s.config.Turn)
		}
		return s.turn, nil
	}
	config := host.Config{
		ID: s.thread, User: s.user,
		Client: host.Client{Ask: s.ask}, Core: []registry.Contributor{doorTools}, Withhold: s.config.withhold,
	}
	if client := peer.InitializeParams(); client != nil && client.ClientInfo != nil {
		config.Client.Name = client.ClientInfo.Name
	}
	if s.config.Workspace != nil {
		config.Workspace = s.config.Workspace(s.root)
	}
	opened, err := s.config.Open(config)
	if err != nil {
		return nil, err
	}
	context.AfterFunc(s.ctx, opened.Close)
	s.turn = opened.StartTurn(s.config.Turn)
	return s.turn, nil
}

// nextStep plans the step of one request. A fatal error of a tool ends a turn
// but not the client's connection, so then there is a new one.
func (s *session) nextStep(ctx context.Context, peer *sdk.ServerSession) (*host.Step, error) {
	ctx = upstream.Impatient(ctx)
	var ended *host.Turn
	for {
		turn, err := s.currentTurn(peer, ended)
		if err != nil {
			return nil, err
		}
		step, err := turn.NextStep(ctx)
		if err == nil || ended != nil || cmp.Or(ctx.Err(), s.ctx.Err()) != nil {
			return step, err
		}
		ended = turn
	}
}

// stepForList plans a step whose tools the client will go by, and from then on
// looks out for changes.
func (s *session) stepForList(ctx context.Context, peer *sdk.ServerSession) (*host.Step, error) {
	step, err := s.nextStep(ctx, peer)
	if err != nil {
		return nil, err
	}
	s.replanning.Do(func() { go s.keepReplanning() })
	s.noteTools(step.Plan())
	return step, nil
}

func (s *session) keepReplanning() {
	for ticks := time.Tick(replanEvery); ; {
		select {
		case <-s.ctx.Done():
			return
		case <-ticks:
		}
		// Without a connection there is nobody to tell.
		for peer := range s.server.Sessions() {
			if step, err := s.nextStep(s.ctx, peer); err == nil {
				s.noteTools(step.Plan())
			}
			break
		}
	}
}

func (s *session) noteTools(plan *registry.Plan) {
	s.mu.Lock()
	before := s.told
	s.told = plan
	s.mu.Unlock()
	if before != nil && !sameTools(before, plan) {
		s.announce()
	}
}
