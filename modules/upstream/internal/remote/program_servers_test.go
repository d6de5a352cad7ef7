package remote

import (
	"bufio"
	"context"
	"encoding/json"
	"fmt"
	"os"
	"os/signal"
	"strings"
	"syscall"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"
)

// serverVariable makes the test binary a server of the kind that it names.
const serverVariable = "TEST_STDIO_SERVER"

func runServer(kind string) {
	switch kind {
	case "sdk":
		serveSDK()
	case "sdk-modern":
		serveSDK("2026-07-28")
	case "sdk-old":
		serveSDK("2024-11-05")
	case "broken":
		fmt.Fprintln(os.Stderr, "the key", os.Getenv("KEY"), "is wrong")
		os.Exit(3)
	case "slow":
		pauseServer()
		serveScript(kind)
	default:
		serveScript(kind)
	}
}

// pauseServer says so on stderr, and waits for SIGUSR1.
func pauseServer() {
	resumed := make(chan os.Signal, 1)
	signal.Notify(resumed, syscall.SIGUSR1)
	fmt.Fprintln(os.Stderr, "paused", os.Getpid())
	<-resumed
}

func serveSDK(versions ...string) {
	server := sdk.NewServer(&sdk.Implementation{Name: "test", Version: "1"}, &sdk.ServerOptions{SupportedProtocolVersions: versions})
	add := func(name string, answer func(context.Context, *sdk.CallToolRequest) string) {
		server.AddTool(&sdk.Tool{Name: name, InputSchema: map[string]any{"type": "object"}},
			func(ctx context.Context, r *sdk.CallToolRequest) (*sdk.CallToolResult, error) {
				return &sdk.CallToolResult{Content: []sdk.Content{&sdk.TextContent{Text: answer(ctx, r)}}}, nil
			})
	}
	meeting := make(chan struct{})
	add("pid", func(context.Context, *sdk.CallToolRequest) string { return fmt.Sprint(os.Getpid()) })
	add("echo", func(_ context.Context, r *sdk.CallToolRequest) string { return string(r.Params.Arguments) })
	add("meet", func(_ context.Context, r *sdk.CallToolRequest) string {
		fmt.Fprintln(os.Stderr, "meeting")
		select {
		case meeting <- struct{}{}:
		case <-meeting:
		}
		return string(r.Params.Arguments)
	})
	add("wait", func(ctx context.Context, _ *sdk.CallToolRequest) string {
		fmt.Fprintln(os.Stderr, "waiting")
		<-ctx.Done()
		fmt.Fprintln(os.Stderr, "cancelled")
		return ""
	})
	if err := server.Run(context.Background(), &sdk.StdioTransport{}); err != nil {
		fmt.Fprintln(os.Stderr, err)
	}
}

// serveScript works on one request at a time, and puts the id last, as the TypeScript SDK does.
func serveScript(kind string) {
	stdin := bufio.NewReader(os.Stdin)
	for {
		line, err := stdin.ReadBytes('\n')
		if err != nil {
			return
		}
		var request struct {
			ID     json.RawMessage
			Method string
			Params struct {
				Name      string
				Arguments json.RawMessage
			}
		}
		if err := json.Unmarshal(line, &request); err != nil {
			panic(err)
		}
		send := func(member, value string) {
			fmt.Printf(`{%q:%s,"jsonrpc":"2.0","id":%s}`+"\n", member, value, request.ID)
		}
		say := func(text string) { send("result", fmt.Sprintf(`{"content":[{"type":"text","text":%q}]}`, text)) }
		switch request.Method {
		case "server/discover":
			switch kind {
			case "dies-on-discover":
				os.Exit(1)
			case "refuses":
				send("error", `{"code":-32601,"message":"unknown"}`)
			}
		case "initialize":
			if kind == "refuses" {
				send("error", fmt.Sprintf(`{"code":-32603,"message":%q}`, "no licence for "+os.Getenv("KEY")))
			} else {
				send("result", `{"protocolVersion":"2025-06-18","capabilities":{"tools":{}},"serverInfo":{"name":"script","version":"1"}}`)
			}
		case "tools/list":
			send("result", `{"tools":[{"name":"echo","inputSchema":{"type":"object"}}]}`)
		case "tools/call":
			fmt.Fprintln(os.Stderr, "called", request.Params.Name)
			switch request.Params.Name {
			case "pid":
				say(fmt.Sprint(os.Getpid()))
			case "echo":
				send("result", fmt.Sprintf(`{"structuredContent":%s}`, request.Params.Arguments))
			case "die":
				os.Exit(7)
			case "last-words":
				fmt.Printf(`{"jsonrpc":"2.0","id":%s,"result":{"content":[{"type":"text","text":"bye"}]}}`, request.ID)
				os.Exit(0)
			case "busy":
				pauseServer()
				say("done")
			case "go-deaf":
				say("deaf")
				pauseServer()
			case "read-a-little":
				say("deaf")
				_, _ = stdin.Peek(1)
				pauseServer()
			case "huge":
				say(strings.Repeat(`"}],"id":"x\`, MaxAnswerBytes/8))
			case "bad-error":
				send("error", `[1]`)
			case "noise":
				fmt.Printf("Listening…\n\n[1]\nnull\n{\"id\":%s,\"result\":{}}\n%s\n", request.ID, strings.Repeat("x", 2*MaxAnswerBytes))
				fmt.Println(`{"jsonrpc":"2.0","id":"nobody","result":{}}` + "\n" + `{"jsonrpc":"2.0","method":"notifications/message"}`)
				say("heard")
			case "ask":
				var replies string
				for _, method := range []string{"ping", "roots/list", "sampling/createMessage", "elicitation/create"} {
					fmt.Printf(`{"jsonrpc":"2.0","id":9007199254740993,"method":%q}`+"\n", method)
					reply, _ := stdin.ReadString('\n')
					replies += reply
				}
				say(replies)
			}
		}
	}
}
