package upstream

import (
	"cmp"
	"context"
	"encoding/json"
	"strconv"
	"sync"
	"time"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"

	"github.com/wasmhost/wasmhost/abi"
	"github.com/wasmhost/wasmhost/internal/contain"
	"github.com/wasmhost/wasmhost/internal/jsonio"
	"github.com/wasmhost/wasmhost/registry"
)

// maxUpstreamNews bounds the logs and the progress of one call.
const maxUpstreamNews = 1 << 20

// An exchange hears the messages of one request as they are read. The
// SDK alone would round big numbers, reorder a schema's keys, and deliver a
// call's last logs after its result.
type exchange struct {
	token   string
	scrub   func(string) string
	emitter registry.Emitter // nil for a list

	mu     sync.Mutex
	id     jsonrpc.ID
	result string
	news   int
	// untold has the events that the emitter has yet to take. None is added once it is over.
	untold  []func()
	telling sync.WaitGroup
	over    bool
}

type exchangeKey struct{}

func exchangeOf(ctx context.Context) *exchange {
	exchange, _ := ctx.Value(exchangeKey{}).(*exchange)
	return exchange
}

// exchange makes one request, and returns its result as JSON text, less any secret.
func (c *connection) exchange(ctx context.Context, emitter registry.Emitter, request func(ctx context.Context, token string) error) (string, error) {
	c.mu.Lock()
	c.count++
	x := &exchange{token: strconv.Itoa(c.count), scrub: c.scrub, emitter: emitter}
	c.exchanges[x.token] = x
	c.mu.Unlock()

	// The SDK panics on some malformed results.
	err := contain.Run(func() error { return request(context.WithValue(ctx, exchangeKey{}, x), x.token) })

	c.mu.Lock()
	if delete(c.exchanges, x.token); emitter != nil && err != nil && ctx.Err() != nil {
		c.abandoned = time.Now()
	}
	c.mu.Unlock()
	x.mu.Lock()
	result := x.result
	x.over = true
	x.mu.Unlock()
	x.telling.Wait()
	return c.scrub(result), err
}

// news is the parameters of a log or a progress notification.
type news struct {
	Token    string          `json:"progressToken"`
	Progress float64         `json:"progress"`
	Total    float64         `json:"total"`
	Message  string          `json:"message"`
	Level    string          `json:"level"`
	Data     json.RawMessage `json:"data"`
}

const (
	progressNotice = "notifications/progress"
	logNotice      = "notifications/message"
)

var levels = map[string]abi.Level{
	"debug": abi.LevelDebug, "warning": abi.LevelWarn,
	"error": abi.LevelError, "critical": abi.LevelError, "alert": abi.LevelError, "emergency": abi.LevelError,
}

func (x *exchange) hear(message jsonrpc.Message) {
	x.mu.Lock()
	defer x.mu.Unlock()
	switch message := message.(type) {
	case *jsonrpc.Response:
		x.result = string(message.Result)
	case *jsonrpc.Request:
		var news news
		if x.emitter == nil || x.over || x.news > maxUpstreamNews || json.Unmarshal([]byte(x.scrub(string(message.Params))), &news) != nil {
			return
		}
		switch x.news += len(message.Params); {
		case x.news > maxUpstreamNews:
			x.log(abi.LevelWarn, "the server's logs and progress passed 1 MiB, and the rest is dropped")
		case message.Method == progressNotice && news.Token == x.token:
			x.tell(func() {
				x.emitter.Progress(abi.Progress{Done: news.Progress, Total: news.Total, Message: news.Message})
			})
		case message.Method == logNotice:
			text, isString := jsonio.Unquote(news.Data)
			if !isString {
				text = string(news.Data)
			}
			x.log(cmp.Or(levels[news.Level], abi.LevelInfo), text)
		}
	}
}

func (x *exchange) log(level abi.Level, text string) {
	x.tell(func() { x.emitter.Log(abi.Log{Level: level, Message: text}) })
}

// tell emits in order, and does not wait: all sessions share the reader of a
// pipe, and one caller may be slow. x.mu is held.
func (x *exchange) tell(emit func()) {
	if x.untold = append(x.untold, emit); len(x.untold) > 1 {
		return
	}
	x.telling.Go(func() {
		x.mu.Lock()
		defer x.mu.Unlock()
		for ; len(x.untold) > 0; x.untold = x.untold[1:] {
			next := x.untold[0]
			x.mu.Unlock()
			next()
			x.mu.Lock()
		}
	})
}
