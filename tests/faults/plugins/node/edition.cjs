exports.EDITION = "first";
