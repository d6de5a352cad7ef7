package page

import "net/http"

// A Confirmation asks before a button takes effect. Its form posts to the page's own path.
type Confirmation struct {
	Question, Consequence, Button string

	// Cancel is the page to go back to.
	Cancel string
}

type confirmationPage struct {
	Confirmation
	Action string
}

func (confirmationPage) Template() string { return "confirmation.html" }

// Show is a Handler.
func (c Confirmation) Show(v *Visit) error {
	return v.Render(http.StatusOK, confirmationPage{c, v.Request.URL.EscapedPath()})
}
