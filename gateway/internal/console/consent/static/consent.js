// A second click could bring the app the same code while it redeems the first,
// and a code that is used twice ends its grant.
const consent = document.querySelector("form.consent");
let sentAt = -Infinity;
consent.addEventListener("submit", (event) => {
  if (event.timeStamp - sentAt < 3000) return event.preventDefault();
  if (event.submitter?.name === "decision") sentAt = event.timeStamp;
});
