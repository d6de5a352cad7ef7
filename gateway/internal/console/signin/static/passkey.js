// Drives each form marked data-passkey="get" or "create". The forms are hidden
// until this runs, as they can't work without it.
for (const form of document.querySelectorAll("form[data-passkey]")) {
  if (!window.PublicKeyCredential?.parseRequestOptionsFromJSON) continue;
  form.hidden = false;
  document.querySelector("[data-without-passkeys]")?.remove();

  // A second click must not start a second ceremony, which would end the first.
  let busy = false;
  addEventListener("pageshow", () => busy = false);

  form.addEventListener("submit", async (event) => {
    event.preventDefault();
    if (busy) return;
    busy = true;
    const problem = form.querySelector("[role=alert]");
    problem.hidden = true;
    try {
      const answer = await fetch(form.getAttribute("action") + "/options", {
        method: "POST",
        body: new URLSearchParams(new FormData(form)),
      });
      const { publicKey, error, location } = await answer.json();
      if (location) return window.location.assign(location);
      if (error) throw new Error(error);
      const credential = form.dataset.passkey === "create"
        ? await navigator.credentials.create({ publicKey: PublicKeyCredential.parseCreationOptionsFromJSON(publicKey) })
        : await navigator.credentials.get({ publicKey: PublicKeyCredential.parseRequestOptionsFromJSON(publicKey) });
      form.elements.response.value = JSON.stringify(credential);
      form.submit();
    } catch (error) {
      problem.textContent = {
        NotAllowedError: "No passkey was used. Try again.",
        InvalidStateError: "This device already has a passkey for your account.",
      }[error.name] ?? error.message;
      problem.hidden = false;
      busy = false;
    }
  });
}
