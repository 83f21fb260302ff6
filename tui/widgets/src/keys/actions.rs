//! What keys do in the widgets. The ids and the defaults are pi's.

crate::actions! {
    /// The actions in an editor.
    EDITING:
    UP "tui.editor.cursorUp" "up" "Up a line, or previous history entry";
    DOWN "tui.editor.cursorDown" "down" "Down a line, or next history entry";
    EARLIER "tui.editor.historyPrevious" "" "Previous history entry";
    LATER "tui.editor.historyNext" "" "Next history entry";
    LEFT "tui.editor.cursorLeft" "left ctrl+b" "Left";
    RIGHT "tui.editor.cursorRight" "right ctrl+f" "Right";
    WORD_LEFT "tui.editor.cursorWordLeft" "alt+b alt+left ctrl+left" "A word left";
    WORD_RIGHT "tui.editor.cursorWordRight" "alt+f alt+right ctrl+right" "A word right";
    LINE_START "tui.editor.cursorLineStart" "ctrl+a home" "The start of the line";
    LINE_END "tui.editor.cursorLineEnd" "ctrl+e end" "The end of the line";
    JUMP_FORWARD "tui.editor.jumpForward" "ctrl+]" "Jump forward to a character";
    JUMP_BACKWARD "tui.editor.jumpBackward" "ctrl+alt+]" "Jump back to a character";
    EDITOR_PAGE_UP "tui.editor.pageUp" "pageUp ctrl+pageUp" "Up a page";
    EDITOR_PAGE_DOWN "tui.editor.pageDown" "pageDown ctrl+pageDown" "Down a page";
    DELETE_BACKWARD "tui.editor.deleteCharBackward" "backspace shift+backspace ctrl+h" "Delete to the left";
    DELETE_FORWARD "tui.editor.deleteCharForward" "delete shift+delete ctrl+d" "Delete to the right";
    CUT_WORD_BACKWARD "tui.editor.deleteWordBackward" "ctrl+w alt+backspace" "Cut a word to the left";
    CUT_WORD_FORWARD "tui.editor.deleteWordForward" "alt+d alt+delete" "Cut a word to the right";
    CUT_TO_START "tui.editor.deleteToLineStart" "ctrl+u" "Cut to the start of the line";
    CUT_TO_END "tui.editor.deleteToLineEnd" "ctrl+k" "Cut to the end of the line";
    YANK "tui.editor.yank" "ctrl+y" "Paste what was cut (yank)";
    YANK_EARLIER "tui.editor.yankPop" "alt+y" "Cycle through earlier cuts";
    UNDO "tui.editor.undo" "ctrl+- ctrl+_ ctrl+/" "Undo";
    NEW_LINE "tui.input.newLine" "ctrl+j shift+enter" "Insert a new line";
}

crate::actions! {
    /// The actions that an editor leaves to its owner.
    ENTERING:
    SUBMIT "tui.input.submit" "enter" "Send, or steer a run";
    COMPLETE "tui.input.tab" "tab" "Complete a command or a path";
    COPY_SELECTION "tui.input.copy" "ctrl+c" "Copy the selection";
}

crate::actions! {
    /// The actions in a list.
    SELECTING:
    SELECT_UP "tui.select.up" "up" "Up";
    SELECT_DOWN "tui.select.down" "down" "Down";
    SELECT_PAGE_UP "tui.select.pageUp" "pageUp" "Up a page";
    SELECT_PAGE_DOWN "tui.select.pageDown" "pageDown" "Down a page";
    CONFIRM "tui.select.confirm" "enter" "Choose";
    CANCEL "tui.select.cancel" "escape ctrl+c" "Cancel";
}

crate::actions! {
    /// The actions in a viewport.
    SCROLLING:
    PAGE_UP "tui.altScreen.pageUp" "pageUp" "Up a page";
    PAGE_DOWN "tui.altScreen.pageDown" "pageDown" "Down a page";
    HALF_PAGE_UP "tui.altScreen.halfPageUp" "" "Up half a page";
    HALF_PAGE_DOWN "tui.altScreen.halfPageDown" "" "Down half a page";
    LINE_UP "tui.altScreen.lineUp" "" "Up a line";
    LINE_DOWN "tui.altScreen.lineDown" "" "Down a line";
    PREVIOUS_MARK "tui.altScreen.previousPrompt" "ctrl+up ctrl+shift+up" "Previous prompt";
    NEXT_MARK "tui.altScreen.nextPrompt" "ctrl+down ctrl+shift+down" "Next prompt";
    TOP "tui.altScreen.top" "ctrl+home" "Scroll to the top";
    BOTTOM "tui.altScreen.bottom" "ctrl+end" "Scroll to the bottom";
}

crate::actions! {
    /// The actions for a search in a viewport.
    SEARCHING:
    SEARCH "tui.altScreen.search" "ctrl+s ctrl+shift+f" "Search the transcript";
    SEARCH_NEXT "tui.altScreen.searchNext" "enter ctrl+g up" "Next match, upwards";
    SEARCH_PREVIOUS "tui.altScreen.searchPrevious" "down shift+enter ctrl+shift+g" "Previous match, downwards";
    SEARCH_CLOSE "tui.altScreen.searchClose" "escape ctrl+c" "Close the search";
}
