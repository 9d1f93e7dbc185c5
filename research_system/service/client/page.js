// What every part of the page uses.

export const byId = (id) => document.getElementById(id);
export const usd = (amount) => `${amount.toFixed(amount < 0.1 ? 4 : 2)} USD`;
export const when = (time) => new Date(time).toLocaleString([], { dateStyle: "medium", timeStyle: "short" });

// What the server lets this user ask for, once it has said.
export const options = {};

export const STATUSES = {
  queued: "Queued",
  running: "Running",
  done: "Done",
  partial: "Partly done",
  insufficient_evidence: "Not enough evidence",
  failed: "Failed",
  cancelled: "Cancelled",
};

export function showProblem(message = "") {
  Object.assign(byId("problem"), { textContent: message, hidden: !message });
}

// An event's handler that runs once at a time, and says what went wrong.
export function action(work) {
  let isBusy = false;
  return async (event) => {
    event?.preventDefault();
    if (isBusy) return;
    const target = event?.submitter ?? event?.currentTarget ?? {};
    isBusy = target.ariaDisabled = true;
    showProblem();
    try {
      await work(event);
    } catch (error) {
      if (error.name !== "AbortError") showProblem(error.message);
    } finally {
      isBusy = false;
      target.ariaDisabled = null;
    }
  };
}
