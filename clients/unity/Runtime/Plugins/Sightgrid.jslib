// The browser's WebSocket for BrowserTransport.cs. In ES5, which is all that Unity 2021 promises for a plug-in.
var SightgridLibrary = {
  $sightgrid: {
    links: {},
    lastId: 0,
    state: { connecting: 0, open: 1, neverOpened: 2, closed: 3, gotText: 4, tooLarge: 5, overflowed: 6 },
    // Charged for each queued message, so that empty ones are bounded too.
    overhead: 64,

    // A pointer is a BigInt in 64-bit WebAssembly. In 32-bit, one above 2 GiB arrives negative.
    address: function (pointer) {
      return pointer < 0 ? pointer >>> 0 : Number(pointer);
    },

    // What is already queued can still be read.
    end: function (link, state) {
      link.state = state;
      if (!link.socket) return;
      link.socket.onopen = link.socket.onmessage = link.socket.onclose = null;
      link.socket.close();
    },
  },

  SightgridOpen: function (url, limit) {
    var state = sightgrid.state;
    var link = { state: state.connecting, limit: limit, queue: [], next: 0, queuedBytes: 0 };
    sightgrid.links[++sightgrid.lastId] = link;
    try {
      link.socket = new WebSocket(UTF8ToString(sightgrid.address(url)));
    } catch (error) {
      // Such as ws:// from a page on https.
      console.error(error);
      sightgrid.end(link, state.neverOpened);
      return sightgrid.lastId;
    }
    link.socket.binaryType = "arraybuffer";
    link.socket.onopen = function () {
      link.state = state.open;
    };
    link.socket.onclose = function () {
      sightgrid.end(link, link.state === state.open ? state.closed : state.neverOpened);
    };
    link.socket.onmessage = function (event) {
      if (typeof event.data === "string") return sightgrid.end(link, state.gotText);
      if (event.data.byteLength > limit) return sightgrid.end(link, state.tooLarge);
      // A browser reads on while a hidden tab's game stands still, and cannot be asked to pause.
      link.queuedBytes += event.data.byteLength + sightgrid.overhead;
      if (link.queuedBytes > 8 * limit) return sightgrid.end(link, state.overflowed);
      link.queue.push(event.data);
    };
    return sightgrid.lastId;
  },

  SightgridState: function (id) {
    return sightgrid.links[id].state;
  },

  // Returns 0 if too much is waiting to be sent.
  SightgridSend: function (id, bytes, offset, count) {
    var link = sightgrid.links[id];
    if (link.socket.readyState !== WebSocket.OPEN) return 1;
    if (link.socket.bufferedAmount + count > link.limit) return 0;
    // The bytes are copied, because send refuses shared memory.
    var start = sightgrid.address(bytes) + offset;
    link.socket.send(HEAPU8.slice(start, start + count));
    return 1;
  },

  // Returns the next message's length, or -1. A message that does not fit stays queued.
  SightgridReceive: function (id, buffer, capacity) {
    var link = sightgrid.links[id];
    var message = link.queue[link.next];
    if (!message) return -1;
    if (message.byteLength > capacity) return message.byteLength;
    HEAPU8.set(new Uint8Array(message), sightgrid.address(buffer));
    if (++link.next === link.queue.length) link.queue.length = link.next = link.queuedBytes = 0;
    return message.byteLength;
  },

  SightgridClose: function (id) {
    sightgrid.end(sightgrid.links[id], sightgrid.state.closed);
    delete sightgrid.links[id];
  },
};

autoAddDeps(SightgridLibrary, "$sightgrid");
mergeInto(LibraryManager.library, SightgridLibrary);
