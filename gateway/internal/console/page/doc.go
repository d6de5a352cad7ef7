// Package page is what every page of the console builds on: routing, the Visit
// that a handler gets, guards, forms, cookies, errors and rendering. It has the
// layout and the main style sheet, and knows no section of the console.
//
// # Forms
//
// Every form has the partial "csrf", and posts to a handler behind a guard. That
// gives it the following, with no code of its own:
//
//   - It counts once (once.go). A handler that changed something answers with a
//     redirect or RenderResult, and the same form with the same values then gets
//     that answer again. After any other answer it may run again.
//   - A browser's history holds no POST (history.go). A page that answers a form
//     is saved, and the browser fetches it, so Back and reload only read. Once the
//     form has changed something, its earlier steps lead to a fresh one.
//   - If its sender has to sign in first, they are told afterwards that nothing
//     was done (keep.go). A route with a Refill shows what they had entered.
//
// A page whose form is filled in implements Editor, so that what a browser
// restores on Back is never mixed with newer data (editor.go).
package page
