module.exports = [require("@eslint/js").configs.recommended];
