// Calling the researcher's API from a page.

export async function api(method, url, body) {
  const isForm = body instanceof FormData;
  const headers = { "X-CSRFToken": document.querySelector("[name=csrfmiddlewaretoken]").value };
  if (body && !isForm) headers["Content-Type"] = "application/json";
  let response;
  try {
    response = await fetch(url, { method, headers, body: isForm ? body : body && JSON.stringify(body) });
  } catch {
    throw new Error("The site can't be reached, or a chosen file has changed since you chose it.");
  }
  const answer = await response.json().catch(() => ({}));
  if (!response.ok) throw new Error(answer.detail ?? `The site answered with error ${response.status}.`);
  return answer;
}

// Runs a form's work with its button disabled, and shows the outcome below it.
export async function submitting(form, work) {
  const button = form.querySelector("button:not([type=button])");
  form.querySelector(".outcome")?.remove();
  button.disabled = true;
  try {
    await work();
  } catch (error) {
    tell(form, error.message, "error");
  }
  button.disabled = false;
}

export function tell(form, text, kind = "") {
  const outcome = Object.assign(document.createElement("p"), { className: `outcome ${kind}`, textContent: text });
  outcome.setAttribute("role", kind === "error" ? "alert" : "status");
  form.append(outcome);
  outcome.scrollIntoView({ block: "nearest" });
}
