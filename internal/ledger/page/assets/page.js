// The address's fragment says what is shown, so any view can be linked to.

import { address, callerCard, describe, element, eventItem, nearestItem, nothing } from "./view.js";

const $ = (selector) => document.querySelector(selector);

let now; // the ledger's clock at its last answer
let policy = { scopes: [] };
let showing = new AbortController();

async function get(path, query = {}) {
  const token = sessionStorage.getItem("token");
  const response = await fetch(`v1/policies${path}?${new URLSearchParams(query)}`, {
    headers: token ? { Authorization: `Bearer ${token}` } : {},
    signal: showing.signal,
  });
  const body = await response.json().catch(() => ({ detail: `The ledger answered ${response.status}.` }));
  if (!response.ok) throw Object.assign(new Error(body.detail), { status: response.status });
  now = new Date(response.headers.get("Date") ?? Date.now());
  return body;
}

const about = (what, query) => get(`/${encodeURIComponent(policy.name)}/${what}`, query);

function notify(text) {
  Object.assign($("#notice"), { textContent: text, hidden: !text });
}

function report(error) {
  if (error.name === "AbortError") return;
  if (error.status !== 401) return notify(error.message[0].toUpperCase() + error.message.slice(1));
  notify(sessionStorage.getItem("token") ? "The ledger does not accept that token." : "");
  sessionStorage.removeItem("token");
  $("main").hidden = $("#find").hidden = true;
  $("#sign-in").hidden = false;
  $("#token").focus();
}

async function show() {
  showing.abort();
  showing = new AbortController();
  const view = new URLSearchParams(location.hash.slice(1));
  const { policies } = await get("");
  $("#sign-in").hidden = true;
  if (policies.length === 0) return notify("No proxy has reported to this ledger yet.");

  const name = policies.includes(view.get("policy")) ? view.get("policy") : policies[0];
  $("#policy").replaceChildren(...policies.map((p) => new Option(p, p, false, p === name)));
  $("#find").hidden = false;
  const wanted = [...view].filter(([key]) => key.startsWith("caller."));
  if (name !== policy.name) {
    policy = await get(`/${encodeURIComponent(name)}`);
    const label = (scope) => (scope.per?.length ? `by ${scope.per.join(" and ")}` : "all callers");
    $("#scope").replaceChildren(...policy.scopes.map((scope) => new Option(label(scope))));
    showFields();
  }

  notify("");
  $("#caller").hidden = true;
  const caller = wanted.length > 0 || view.has("everyone") ? await about("usage", wanted).catch(report) : null;
  if (caller) $("#caller").replaceChildren(...callerCard(caller, now));
  $("#caller").hidden = !caller;
  await Promise.all([showNearest(), showEvents(caller?.per ?? {})]);
  $("main").hidden = false;
}

async function showNearest() {
  const { callers } = await about("nearest", { size: 20 });
  const items = callers.map((caller) => nearestItem(policy.name, caller, now));
  $("#nearest").replaceChildren(...(items.length ? items : [nothing("Nobody has used half of a limit.")]));
}

async function showEvents(per, cursor = "") {
  const filter = Object.entries(per).map(([name, value]) => [`caller.${name}`, value]);
  const { events, next } = await about("events", [...filter, ["size", 20], ["cursor", cursor]]);
  $("#events-title").textContent = filter.length ? `Recent events for ${describe(per)}` : "Recent events";
  if (!cursor) $("#events").replaceChildren(...(events.length || next ? [] : [nothing("None yet.")]));
  $("#events").append(...events.map((event) => eventItem(event, now)));
  Object.assign($("#older"), { hidden: !next, disabled: false });
  $("#older").onclick = () => {
    $("#older").disabled = true;
    showEvents(per, next).catch(report);
  };
}

function showFields() {
  const { per, secret } = policy.scopes[$("#scope").selectedIndex];
  $("#values").replaceChildren(...(per ?? []).map((name) => Object.assign(element("input"), {
    name, ariaLabel: name, required: true, autocomplete: "off",
    type: secret?.includes(name) ? "password" : "text",
    placeholder: secret?.includes(name) ? `${name}, or its fingerprint` : name,
  })));
}

// fingerprint keeps a secret in the browser, and out of its history.
async function fingerprint(secret) {
  if (/^sha256:[0-9a-f]{64}$/i.test(secret)) return secret;
  if (!crypto.subtle) throw new Error("Browsers can fingerprint a key only over HTTPS or on localhost. Give its sha256:… instead.");
  const digest = await crypto.subtle.digest("SHA-256", new TextEncoder().encode(secret));
  return `sha256:${Array.from(new Uint8Array(digest), (byte) => byte.toString(16).padStart(2, "0")).join("")}`;
}

async function find() {
  const per = {};
  for (const input of $("#values").children) {
    per[input.name] = input.type === "password" ? await fingerprint(input.value.trim()) : input.value.trim();
  }
  $("#values").querySelectorAll("[type=password]").forEach((input) => (input.value = ""));
  const target = address(policy.name, per);
  if (location.hash === target) await show();
  else location.hash = target;
}

function onSubmit(form, action) {
  form.onsubmit = (event) => {
    event.preventDefault();
    action().catch(report);
  };
}

onSubmit($("#find"), find);
onSubmit($("#sign-in"), () => {
  sessionStorage.setItem("token", $("#token").value.trim());
  $("#token").value = "";
  return show();
});
$("#policy").onchange = () => (location.hash = address($("#policy").value));
$("#scope").onchange = showFields;
window.onhashchange = () => show().catch(report);
show().catch(report);
