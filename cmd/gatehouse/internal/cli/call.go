package cli

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strings"

	jsonv2 "github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/spf13/cobra"

	"github.com/gatehouse/gatehouse/cmd/gatehouse/internal/toolcall"
)

// The exit codes that `call` has beside those of every command.
const (
	exitDenied      = 3
	exitHeld        = 4
	exitUnavailable = 5
	exitBadToken    = 6
)

// maxArguments is the gateway's limit on a whole request.
const maxArguments = 1 << 20

const callHelp = `Call a tool of a running gateway, as the agent whose token is in GATEHOUSE_TOKEN.
JSON is an object of arguments, or - to read one from standard input. The tool's
answer goes to standard output.

Exit codes:
  0  the call ran
  1  it failed or was refused, or its answer was lost: the message says which
  2  wrong usage
  3  it was denied by a rule, or the token has no such tool
  4  it waits for a person's approval
  5  the gateway can't be reached or is busy, and nothing ran
  6  the token is missing or was refused`

func (a *app) callCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "call TOOL [JSON]", Short: "Call a tool of a running gateway, with GATEHOUSE_TOKEN", Long: callHelp,
		Example: `  gatehouse call --list
  gatehouse call query '{"sql": "SELECT count(*) FROM orders", "intent": "Count the orders"}'
  gatehouse call lead__create - <lead.json`,
	}
	address := cmd.Flags().String("url", "", "the gateway's address (default GATEHOUSE_PUBLIC_URL, or where gatehouse serve last listened)")
	list := cmd.Flags().Bool("list", false, "list the token's tools, and call none")
	asJSON := cmd.Flags().Bool("json", false, "with --list, print the tools' whole definitions")
	cmd.Args = func(_ *cobra.Command, args []string) error {
		switch {
		case *list && len(args) > 0:
			return usagef("--list takes no tool")
		case !*list && (len(args) == 0 || args[0] == ""):
			return usagef("name a tool: --list shows them")
		case len(args) > 2:
			return usagef(`give the arguments as one JSON object in quotes, such as '{"id": 7}'`)
		}
		return nil
	}
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		arguments, err := readArguments(cmd, args)
		if err != nil {
			return err
		}
		client, err := a.toolClient(cmd, *address)
		if err != nil {
			return err
		}
		if *list {
			return listTools(cmd, client, *asJSON)
		}
		answer, err := client.Call(cmd.Context(), args[0], arguments)
		if err != nil {
			return explainCallError(err)
		}
		return errors.Join(printAnswer(cmd.OutOrStdout(), answer.JSON), explainOutcome(answer))
	}
	return cmd
}

func (a *app) toolClient(cmd *cobra.Command, address string) (*toolcall.Client, error) {
	if a.Token == "" {
		return nil, exitError{exitBadToken, errors.New("set GATEHOUSE_TOKEN to an agent's token, as from `gatehouse token create`")}
	}
	// An empty --url, as from an unset variable, must not send the token elsewhere.
	if !cmd.Flags().Changed("url") {
		var err error
		if address, err = a.findServerURL(cmd.Context()); err != nil {
			return nil, exitError{exitUnavailable, fmt.Errorf("the gateway's address could not be read from the store, so give it with --url: %w", err)}
		}
	}
	client, err := toolcall.New(address, a.Token, a.version)
	if err != nil {
		return nil, usagef("--url: %w", err)
	}
	return client, nil
}

// readArguments reads standard input only when asked to, so that a script's own input is left alone.
func readArguments(cmd *cobra.Command, args []string) (jsontext.Value, error) {
	if len(args) < 2 {
		return jsontext.Value("{}"), nil
	}
	text := []byte(args[1])
	if args[1] == "-" {
		var err error
		if text, err = readInput(cmd, maxArguments+1); err != nil {
			return nil, fmt.Errorf("read the arguments: %w", err)
		}
	}
	if len(text) > maxArguments {
		return nil, usagef("the arguments are over the limit of 1 MiB")
	}
	var arguments jsontext.Value
	if e, bad := errors.AsType[*jsontext.SyntacticError](jsonv2.Unmarshal(text, &arguments)); bad {
		return nil, usagef("the arguments are not valid JSON: %s, at byte %d", printable(e.Err.Error()), e.ByteOffset)
	}
	if arguments.Kind() != '{' {
		return nil, usagef(`the arguments must be a JSON object, such as '{"id": 7}'`)
	}
	return arguments, nil
}

// readInput gives up on Ctrl-C, which Main catches, and which would not end a read.
func readInput(cmd *cobra.Command, limit int64) ([]byte, error) {
	var text []byte
	done := make(chan error, 1)
	go func() {
		var err error
		text, err = io.ReadAll(io.LimitReader(cmd.InOrStdin(), limit))
		done <- err
	}()
	select {
	case err := <-done:
		return text, err
	case <-cmd.Context().Done():
		return nil, cmd.Context().Err()
	}
}

func explainCallError(err error) error {
	message := printable(err.Error()) // it may quote whatever answered
	switch {
	case errors.Is(err, toolcall.ErrUnknownTool):
		return exitError{exitDenied, errors.New(message + "\n`gatehouse call --list` shows its tools.")}
	case errors.Is(err, toolcall.ErrUnavailable):
		return exitError{exitUnavailable, errors.New(message)}
	case errors.Is(err, toolcall.ErrBadToken):
		return exitError{exitBadToken, errors.New(message)}
	default:
		return errors.New(message)
	}
}

// explainOutcome returns nil for a call that ran.
func explainOutcome(answer toolcall.Answer) error {
	because := ""
	if answer.Reason != "" {
		because = ": " + printable(answer.Reason)
	}
	switch answer.Outcome {
	case toolcall.Held:
		return exitError{exitHeld, fmt.Errorf("the call waits for approval%s\nA person decides at %s\nFor the outcome, call plan__get with '{\"id\": %q, \"wait_seconds\": 50}'",
			because, printable(answer.ReviewURL), answer.PlanID)}
	case toolcall.Denied:
		return exitError{exitDenied, errors.New("the call was denied" + because)}
	case toolcall.Failed:
		return errors.New("the call failed" + because)
	default:
		return nil
	}
}

func listTools(cmd *cobra.Command, client *toolcall.Client, asJSON bool) error {
	definitions, err := client.Tools(cmd.Context())
	if err != nil {
		return explainCallError(err)
	}
	tools := make([]json.RawMessage, len(definitions))
	for i, definition := range definitions {
		tools[i] = json.RawMessage(definition)
	}
	return printList(cmd.OutOrStdout(), asJSON, tools, []string{"NAME", "NEEDS", "TITLE"}, func(definition json.RawMessage) []string {
		var t struct {
			Name, Title string
			InputSchema struct{ Required []string }
		}
		_ = json.Unmarshal(definition, &t) // a member of another type leaves its cell empty
		return []string{t.Name, strings.Join(t.InputSchema.Required, ","), t.Title}
	})
}
