package toolsearch

import (
	"slices"
	"strings"
	"testing"
)

// foreignTools are named as upstream servers, saved queries and a team's own modules name theirs.
var foreignTools = []Tool{
	{Name: "calendar__listEvents", Description: "Lists the events of a calendar.", Reads: true},
	{Name: "calendar__scheduleEvent", Description: "Schedules an event, and invites its guests."},
	{Name: "github__add_issue_comment", Description: "Add a comment to an issue."},
	{Name: "github__create_issue", Description: "Create an issue in a repository."},
	{Name: "github__list_pull_requests", Description: "List the pull requests of a repository.", Reads: true},
	{Name: "github__merge_pull_request", Description: "Merge a pull request."},
	{Name: "hotels__search-hotels-by-location", Description: "Hotels in a city.", Reads: true},
	{Name: "mail__send", Description: "Send an email to someone.", Schema: []byte(`{"properties":{"attachment":{"description":"A PDF."}}}`)},
	{Name: "reports__q7", Title: "Churn", Description: "The subscriptions that ended, by month.", Reads: true},
	{Name: "reports__top_customers", Description: "Ranks by revenue.", Reads: true},
	{Name: "vehicle__create", Description: "Create one vehicle. A car or a van of the fleet."},
	{Name: "vehicle__delete", Description: "Delete one vehicle."},
	{Name: "vehicle__list", Description: "List vehicle records.", Reads: true},
	{Name: "widget33__list", Description: "List widget33 records.", Reads: true},
	{Name: "widget3__list", Description: "List widget3 records.", Reads: true},
	{Name: "write", Description: "Run statements."},
}

func search(text string) (names []string) {
	for _, i := range NewIndex(foreignTools).Search(text, 5) {
		names = append(names, foreignTools[i].Name)
	}
	return names
}

func TestTheBestToolComesFirst(t *testing.T) {
	for text, want := range map[string]string{
		"show my meetings":                "calendar__listEvents",
		"schedule an appointment":         "calendar__scheduleEvent",
		"file a bug":                      "github__create_issue",
		"comment on a ticket":             "github__add_issue_comment",
		"which pull requests are open":    "github__list_pull_requests",
		"merge the pull request":          "github__merge_pull_request",
		"find a hotel in Basel":           "hotels__search-hotels-by-location",
		"e-mail a customer":               "mail__send",
		"pdf":                             "mail__send",
		"churn":                           "reports__q7",
		"ended subscription":              "reports__q7",
		"who are our biggest clients":     "reports__top_customers",
		"remove a van":                    "vehicle__delete",
		"add vehiclles":                   "vehicle__create",
		"add a vehilce":                   "vehicle__create",
		"list widget3":                    "widget3__list",
		"list widget33":                   "widget33__list",
		"delete":                          "vehicle__delete",
		"write an email":                  "mail__send",
		"the schema of `VEHICLE__LIST`?":  "vehicle__list",
		strings.Repeat("vehicle ", 10000): "vehicle__create",
	} {
		if got := search(text); len(got) == 0 || got[0] != want {
			t.Errorf("%.50q finds %v, want %s first", text, got, want)
		}
	}
}

func TestANameFindsOnlyItsTool(t *testing.T) {
	for _, tool := range foreignTools {
		for _, text := range []string{tool.Name, " " + strings.ToUpper(tool.Name) + "\n"} {
			if got := search(text); !slices.Equal(got, []string{tool.Name}) {
				t.Errorf("%q finds %v", text, got)
			}
		}
	}
}

func TestAVerbAloneIsNoMatchForAnotherSubject(t *testing.T) {
	for _, text := range []string{"", "the", "?!", "create a poem", "天気", "\x00"} {
		if got := search(text); got != nil {
			t.Errorf("%q finds %v", text, got)
		}
	}
}

func TestTheFormsOfAWordShareAStem(t *testing.T) {
	for _, forms := range []string{
		"invoice invoices invoiced invoicing", "party parties", "cancel cancelled canceled cancelling", "address addresses",
		"status statuses", "add adds added adding", "qualify qualified qualifies", "ship shipped shipping", "bill bills billed", "box boxes",
	} {
		words := strings.Fields(forms)
		for _, word := range words {
			if stem(word) != stem(words[0]) {
				t.Errorf("%s is %s, and %s is %s", words[0], stem(words[0]), word, stem(word))
			}
		}
	}
}

func TestEveryLineOfTheThesaurusCounts(t *testing.T) {
	hasEquals := map[string]bool{"skip": false, "link": false, "read": false, "write": false, "same": false, "phrase": true, "near": true}
	for line := range strings.Lines(thesaurusText) {
		if line == "\n" || line[0] == '#' {
			continue
		}
		kind, rest, _ := strings.Cut(line, ":")
		words, _, found := strings.Cut(rest, "=")
		if want, known := hasEquals[kind]; !known || want != found || strings.TrimSpace(words) == "" || line != strings.ToLower(line) {
			t.Errorf("malformed: %s", line)
		}
	}
}
