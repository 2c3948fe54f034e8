// `openclaw/hooks` holds only types, and must still resolve.

module.exports = {};
