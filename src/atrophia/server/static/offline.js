// The service worker. It keeps the app's own files for when the server is out of reach, and never
// anything under /api/.
self.addEventListener("install", () => self.skipWaiting());
self.addEventListener("fetch", (event) => {
  const {request} = event;
  if (request.method !== "GET" || new URL(request.url).pathname.includes("/api/")) return;
  event.respondWith(caches.open("atrophia").then(async (cache) => {
    try {
      const response = await fetch(request);
      if (response.ok) event.waitUntil(cache.put(request, response.clone()));
      return response;
    } catch {
      return await cache.match(request) ?? Response.error();
    }
  }));
});
