const toast = (kind) => (message, title = "") => {
  const item = document.createElement("div");
  item.className = `toast-item ${kind}`;
  item.textContent = title ? `${title}: ${message}` : message;
  document.getElementById("toasts").append(item);
  setTimeout(() => item.remove(), 5000);
};

export const toastFrontendInfo = toast("info");
export const toastFrontendSuccess = toast("success");
export const toastFrontendWarning = toast("warning");
export const toastFrontendError = toast("error");
Object.assign(globalThis, { toastFrontendInfo, toastFrontendSuccess, toastFrontendWarning, toastFrontendError });
