package dispatch

import (
	"errors"
	"fmt"
	"slices"

	"github.com/gatehouse/gatehouse/gateway/internal/arguments"
	"github.com/gatehouse/gatehouse/gateway/internal/catalog"
	"github.com/gatehouse/gatehouse/gateway/tool"
)

var errWrapsItself = errors.New("invalid arguments: `tool` must be a name from " + catalog.FindTools + ", and not that of the tool that runs it")

// findTool sets the call's entry and its decoded arguments. For call_read and call_write,
// they are those of the tool that is named, so that no later step knows the difference.
// The entry is a wrapper's own only beside an error, which says what is wrong with the arguments.
func (c *call) findTool() (err error) {
	view := c.principal.View
	c.wrapper, c.wrapped, c.entry = nil, "", view.Find(c.Tool)
	if c.OnlyDocument && c.entry != nil && (!c.entry.Document || c.entry.Access.Kind != tool.Read) {
		c.entry = nil
	}
	c.args, err = arguments.Decode(c.Args)
	if c.entry == nil || !c.entry.Wraps || err != nil {
		return err
	}
	c.args, err = c.entry.Schema.Accept(c.args, false)
	name, _ := c.args["tool"].(string)
	named := view.Find(name)
	switch {
	case name == "":
		return err // the schema requires a name
	case named != nil && named.Wraps:
		return errWrapsItself
	}
	c.wrapper, c.wrapped, c.entry = c.entry, name, named
	if c.args, _ = c.args["arguments"].(map[string]any); c.args == nil {
		c.args = map[string]any{}
	}
	if err != nil {
		return fmt.Errorf("%w; %s takes the tool's own arguments as one object, in `arguments`", err, c.wrapper.Name)
	}
	return nil
}

// onlyReads is true for a call through call_read, which clients allow without asking.
func (c *call) onlyReads() bool { return c.wrapper != nil && c.wrapper.Access.Kind == tool.Read }

func (c *call) notARead() *tool.Denial {
	reason := c.entry.Name + " can change data, and " + catalog.CallRead + " only reads"
	if c.principal.View.Find(catalog.CallWrite) != nil {
		reason += ": run it with " + catalog.CallWrite
	}
	return &tool.Denial{Rule: ruleNotARead, Reason: reason}
}

// withSchema adds the tool's schema to a refusal of its arguments, for a caller whose
// list may lack it.
func (c *call) withSchema(resp Response) Response {
	denial := c.step.Denial
	invalid := resp.Class == tool.RuleInvalidArguments || denial != nil && denial.Rule == tool.RuleInvalidArguments
	if !invalid || resp.JSON == nil || c.wrapper == nil && slices.Contains(c.principal.View.Listed, c.entry) {
		return resp
	}
	resp.JSON = fmt.Appendf(openObject(resp.JSON), `"inputSchema":%s}`, c.entry.Schema.JSON)
	return resp
}
