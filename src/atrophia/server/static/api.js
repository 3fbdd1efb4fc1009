// Talking to the server.
export const session = {user: null};

export function api(path, method = "GET", body = undefined, onProgress = undefined) {
  return new Promise((resolve, reject) => {
    const request = new XMLHttpRequest();
    request.open(method, `api/${path}`);
    request.responseType = "json";
    if (session.user) request.setRequestHeader("X-CSRF-Token", session.user.csrf_token);
    if (onProgress) request.upload.onprogress = (event) => onProgress(event.loaded / event.total);
    request.onerror = () => reject(new Error("The server cannot be reached."));
    request.onload = () => {
      if (request.status < 400) return resolve(request.response);
      if (request.status === 401 && session.user) {
        session.user = null;
        dispatchEvent(new Event("hashchange"));
      }
      reject(new Error(request.response?.detail ?? "Something went wrong on the server."));
    };
    const isForm = body && !(body instanceof Blob);
    if (isForm) request.setRequestHeader("Content-Type", "application/json");
    request.send(isForm ? JSON.stringify(body) : body);
  });
}

// Resolves once a scan is done or has failed, or with null when `wanted` turns false.
export async function finished(id, wanted) {
  while (wanted()) {
    const scan = await api(`scans/${id}`).catch(() => null);
    if (["done", "failed"].includes(scan?.stage)) return scan;
    await new Promise((resume) => setTimeout(resume, 1000));
  }
  return null;
}
