package cli

import (
	"fmt"
	"io"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/gatehouse/gatehouse/oauth/identity"
	"github.com/gatehouse/gatehouse/store"
)

func (a *app) userSetAttributesCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "set-attributes NAME [KEY=VALUE...]", Short: "Replace a user's attributes, which row filters and claims read", Args: cobra.MinimumNArgs(1),
		Long: "Replace all of a user's attributes, which row filters and claims read. With no pair, the user has none.\n" +
			"A value is everything after the first =, kept exactly. An empty one gives no attribute.",
	}
	cmd.RunE = a.withStore(func(in *invocation, args []string) error {
		attributes, err := parseAttributes(args[1:])
		if err != nil {
			return err
		}
		var before, user identity.User
		err = in.store.Write(in.ctx, func(tx *store.Tx) (err error) {
			if before, err = in.identity.User(in.ctx, tx, args[0]); err != nil {
				return err
			}
			if err = in.identity.SetAttributes(in.ctx, tx, identity.Operator, args[0], attributes); err == nil {
				user, err = in.identity.User(in.ctx, tx, args[0])
			}
			return err
		})
		if err == nil {
			printAttributes(in.ErrOrStderr(), user, before.Attributes)
		}
		return err
	})
	return cmd
}

// printAttributes quotes each value on a line of its own, so that one can't look like two.
func printAttributes(w io.Writer, user identity.User, before map[string]string) {
	if len(user.Attributes) == 0 {
		fmt.Fprintf(w, "%s has no attributes.\n", user.Name)
	} else {
		fmt.Fprintf(w, "Set the attributes of %s:\n", user.Name)
	}
	for _, name := range slices.Sorted(maps.Keys(user.Attributes)) {
		fmt.Fprintf(w, "  %s = %q\n", name, user.Attributes[name])
	}
	removed := slices.DeleteFunc(slices.Sorted(maps.Keys(before)), func(name string) bool { return user.Attributes[name] != "" })
	if len(removed) > 0 {
		fmt.Fprintf(w, "Removed: %s\n", strings.Join(removed, ", "))
	}
}

func parseAttributes(pairs []string) (map[string]string, error) {
	attributes := map[string]string{}
	for _, pair := range pairs {
		name, value, isPair := strings.Cut(pair, "=")
		if !isPair {
			return nil, usagef("%.80q is not KEY=VALUE: write one such as store=2, and quote a value that has spaces", pair)
		}
		if _, twice := attributes[name]; twice {
			return nil, usagef("the attribute %.80q is given twice: for several values, write one list, such as stores={1,2} in quotes", name)
		}
		attributes[name] = value
	}
	return attributes, nil
}

// formatAttributes quotes a value where its end or its characters would be unclear.
func formatAttributes(attributes map[string]string) string {
	var pairs []string
	for _, name := range slices.Sorted(maps.Keys(attributes)) {
		value := attributes[name]
		if quoted := strconv.Quote(value); quoted != `"`+value+`"` || strings.ContainsAny(value, " =") {
			value = quoted
		}
		pairs = append(pairs, name+"="+value)
	}
	return strings.Join(pairs, " ")
}
