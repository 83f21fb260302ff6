// Phones show a notification only through a service worker. This one caches nothing.

interface Click {
  notification: { tag: string; close(): void };
  waitUntil(work: Promise<unknown>): void;
}

// The types of a worker and of a page cannot share one project, so the few in use are named here.
declare const self: {
  addEventListener(type: "notificationclick", listener: (event: Click) => void): void;
  clients: {
    matchAll(options: {
      includeUncontrolled: true;
    }): Promise<{ focus(): Promise<unknown>; postMessage(data: string): void }[]>;
    openWindow(url: string): Promise<unknown>;
  };
};

async function open(session: string) {
  const [page] = await self.clients.matchAll({ includeUncontrolled: true });
  if (!page) return self.clients.openWindow(`/#session=${encodeURIComponent(session)}`);
  page.postMessage(session);
  return page.focus();
}

self.addEventListener("notificationclick", (event) => {
  event.notification.close();
  event.waitUntil(open(event.notification.tag));
});

export {};
