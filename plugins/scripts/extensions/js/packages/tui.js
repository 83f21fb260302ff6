// pi-tui: the published library, without a terminal of its own.
const { stub } = require("errors");
const { withParts, withLazyImports } = require("packages/lazy");

/** pinion keeps only the colour and style of a line. So nothing is detected, and no variable is read. */
const CAPABILITIES = { images: null, trueColor: true, hyperlinks: false };
/** pi's default keys for its own actions, beside those of the library. */
const ACTIONS = {
  "app.interrupt": "escape",
  "app.clear": "ctrl+c",
  "app.exit": "ctrl+d",
  "app.suspend": "ctrl+z",
  "app.thinking.cycle": "shift+tab",
  "app.thinking.save": "ctrl+s",
  "app.thinking.toggle": "ctrl+t",
  "app.model.cycleForward": "ctrl+p",
  "app.model.cycleBackward": "shift+ctrl+p",
  "app.model.select": "ctrl+l",
  "app.tools.expand": "ctrl+o",
  "app.editor.external": "ctrl+g",
  "app.message.copy": "ctrl+x",
  "app.message.followUp": "alt+enter",
  "app.message.dequeue": "alt+up",
  "app.clipboard.pasteImage": "ctrl+v",
};
const PARTS = {
  autocomplete: "CombinedAutocompleteProvider",
  box: "Box",
  cancellableLoader: "CancellableLoader",
  colors: `backgroundAnsi colorToHex colorToOkhsl colorToOklch colorToRgb foregroundAnsi indexedColor mixColors
    okhslColor oklchColor parseColor rgbColor styleText styleTextWithAnsi`,
  editor: "Editor",
  fuzzy: "fuzzyFilter fuzzyMatch",
  hStack: "HStack",
  image: "Image setImageTranscoder",
  input: "Input",
  keybindings: "getKeybindings getSelectPageIndex KeybindingsManager setKeybindings TUI_KEYBINDINGS",
  keys: `decodeKittyPrintable decodePrintableKey isKeyRelease isKeyRepeat isKittyProtocolActive Key matchesKey parseKey
    setKittyProtocolActive`,
  latex: "renderLatex",
  loader: "Loader",
  markdown: "Markdown",
  marked: "Marked",
  mouseRegion: "MouseRegion",
  oklab: "oklabToOkhslLightness",
  programResume: "formatProgramResume formatProgramResumeClear takeProgramResumeToken",
  programStatus: "formatProgramStatus",
  scrollView: "ScrollView",
  selectList: "SelectList",
  settingsList: "SettingsList",
  spacer: "Spacer",
  stdinBuffer: "StdinBuffer",
  terminalColors: "parseTerminalColorSchemeReport",
  terminalImage: `allocateImageId calculateImageRows deleteAllKittyImages deleteKittyImage encodeITerm2 encodeKitty
    getCapabilities getCellDimensions getGifDimensions getImageDimensions getJpegDimensions getPngDimensions
    getTerminalColorMode getWebpDimensions hyperlink imageFallback renderImage setCapabilities setCellDimensions`,
  text: "Text",
  truncatedText: "TruncatedText",
  tui: "TuiBase Container CURSOR_MARKER compositeTuiLine isFocusable isViewportTUI renderFakeCursor",
  utils: `getOsc8LinkAtColumn replaceControlCharacters sliceByColumn stripTerminalSequences truncateToWidth
    visibleWidth wrapTextWithAnsi`,
  vStack: "VStack",
};

let library;

function load(part) {
  if (!library) {
    library = withLazyImports("libraries/pi-tui");
    library.terminalImage().setCapabilities(CAPABILITIES);
    const { KeybindingsManager, TUI_KEYBINDINGS, setKeybindings } = library.keybindings();
    const actions = Object.entries(ACTIONS).map(([action, defaultKeys]) => [action, { defaultKeys }]);
    setKeybindings(new KeybindingsManager({ ...TUI_KEYBINDINGS, ...Object.fromEntries(actions) }));
  }
  return library[part]();
}

const noTerminal = (name) => [name, stub(name, "pinion controls the terminal. Use ctx.ui.custom to show a component.")];
const setCapabilityOverrides = (changes) => load("terminalImage").setCapabilities({ ...CAPABILITIES, ...changes });

const own = {
  ...Object.fromEntries(["ProcessTerminal", "TuiAltScreen", "TuiMainScreen"].map(noTerminal)),
  detectCapabilities: () => ({ ...CAPABILITIES }),
  resetCapabilitiesCache: () => setCapabilityOverrides({}),
  setCapabilityOverrides,
  getNativeClipboard: () => undefined,
  isAppleTerminalSession: () => false,
};

module.exports = withParts(own, PARTS, load);
