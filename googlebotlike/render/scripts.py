"""The JavaScript that we run in a page."""

# Before the page's own scripts. WebRTC would announce itself on the local network, whatever the proxy.
PREPARE = "delete window.RTCPeerConnection; delete window.webkitRTCPeerConnection;"

# In a world of its own, which the page's scripts cannot alter. It gives the address and the HTML, with
# shadow trees flattened and without what has had its effect: code, and the fallback for having none.
SNAPSHOT = """(limit) => {
    const inert = document.implementation.createHTMLDocument();
    const copy = (node) => {
        const clone = inert.importNode(node, false);
        const slotted = node instanceof HTMLSlotElement ? node.assignedNodes() : [];
        for (const child of slotted.length ? slotted : (node.shadowRoot ?? node).childNodes) {
            const isCode = child.localName === "script" && !/json/i.test(child.type);
            if (!isCode && child.localName !== "noscript") clone.appendChild(copy(child));
        }
        return clone;
    };
    const html = document.documentElement ? copy(document.documentElement).outerHTML : "";
    return [location.href, ("<!doctype html>" + html).slice(0, limit).toWellFormed()];
}"""
