//! What keys do beyond the widgets. The ids and the defaults are pi's, where it has the action.

use pinion_widgets::actions;
use pinion_widgets::keys::Action;
use pinion_widgets::keys::actions::{EDITING, ENTERING, SCROLLING, SEARCHING, SELECTING};

actions! {
    /// The actions outside dialogs.
    GENERAL:
    INTERRUPT "app.interrupt" "escape" "Stop the run";
    CLEAR "app.clear" "ctrl+c" "Stop the run or clear the editor. Press twice to quit";
    EXIT "app.exit" "ctrl+d" "Quit, if the editor is empty";
    SUSPEND "app.suspend" "ctrl+z" "Suspend (fg resumes)";
    FOLLOW_UP "app.message.followUp" "alt+enter" "Queue a follow-up for after the run";
    DEQUEUE "app.message.dequeue" "alt+up" "Edit the queued messages";
    COPY "app.message.copy" "ctrl+x" "Copy the selection, or the last reply";
    PASTE "app.clipboard.pasteImage" "ctrl+v" "Paste an image as a file, or text";
    EXTERNAL_EDITOR "app.editor.external" "ctrl+g" "Open in your external editor";
    SEARCH_HISTORY "app.history.search" "ctrl+r" "Search prompt history";
    UNFOLD "app.tools.expand" "ctrl+o" "Expand or collapse output";
    TOGGLE_THINKING "app.thinking.toggle" "ctrl+t" "Expand or collapse thinking";
    CYCLE_THINKING "app.thinking.cycle" "shift+tab" "Cycle the thinking level";
    SELECT_MODEL "app.model.select" "ctrl+l" "Choose a model";
    NEXT_MODEL "app.model.cycleForward" "ctrl+p" "Next model";
    PREVIOUS_MODEL "app.model.cycleBackward" "ctrl+shift+p alt+p" "Previous model";
    NEW_SESSION "app.session.new" "" "Same as /new";
    OPEN_TREE "app.session.tree" "" "Same as /tree";
    FORK_SESSION "app.session.fork" "" "Same as /fork";
    RESUME_SESSION "app.session.resume" "" "Same as /resume";
}

actions! {
    /// The actions on commands and jobs.
    JOBS:
    BACKGROUND "app.command.background" "ctrl+b" "Move the running command to the background";
    STOP_JOB "app.jobs.stop" "ctrl+x" "Stop the selected job in /jobs";
}

actions! {
    /// The actions in `/resume`.
    RESUMING:
    TOGGLE_PATH "app.session.togglePath" "ctrl+p" "Show file paths";
    TOGGLE_SORT "app.session.toggleSort" "ctrl+s" "Sort by last use or start time";
    TOGGLE_NAMED "app.session.toggleNamedFilter" "ctrl+n" "Show only named sessions";
    RENAME "app.session.rename" "ctrl+r" "Rename";
    DELETE "app.session.delete" "ctrl+d" "Delete";
    DELETE_UNLESS_TYPING "app.session.deleteNoninvasive" "ctrl+backspace" "Delete, if the search is empty";
}

actions! {
    /// The actions in `/tree`.
    BRANCHING:
    FOLD_OR_UP "app.tree.foldOrUp" "alt+left ctrl+left" "Collapse a branch, or go to its start";
    UNFOLD_OR_DOWN "app.tree.unfoldOrDown" "alt+right ctrl+right" "Expand a branch, or go to the next";
    EDIT_LABEL "app.tree.editLabel" "shift+l" "Label an entry";
    TOGGLE_TIMES "app.tree.toggleLabelTimestamp" "shift+t" "Show times";
    FILTER_DEFAULT "app.tree.filter.default" "ctrl+d" "Show the default entries";
    FILTER_NO_TOOLS "app.tree.filter.noTools" "ctrl+t" "Hide tool calls";
    FILTER_USER "app.tree.filter.userOnly" "ctrl+u" "Show only prompts";
    FILTER_LABELED "app.tree.filter.labeledOnly" "ctrl+l" "Show only labelled entries";
    FILTER_ALL "app.tree.filter.all" "ctrl+a" "Show all entries";
    NEXT_FILTER "app.tree.filter.cycleForward" "ctrl+o" "Next filter";
    PREVIOUS_FILTER "app.tree.filter.cycleBackward" "ctrl+shift+o" "Previous filter";
}

actions! {
    /// The actions in `/model`, `/thinking` and `/scoped-models`.
    CHOOSING_MODELS:
    SAVE_MODELS "app.models.save" "ctrl+s" "Save the choice of models in the settings";
    SAVE_THINKING "app.thinking.save" "ctrl+s" "Save the thinking level in the settings";
    ENABLE_ALL "app.models.enableAll" "ctrl+a" "Select all shown";
    CLEAR_ALL "app.models.clearAll" "ctrl+x" "Deselect all shown";
    TOGGLE_PROVIDER "app.models.toggleProvider" "ctrl+p" "Toggle all models of this provider";
    MOVE_UP "app.models.reorderUp" "alt+up" "Move it up";
    MOVE_DOWN "app.models.reorderDown" "alt+down" "Move it down";
}

/// All actions, grouped by where they apply.
pub const GROUPS: [(&str, &[&Action]); 10] = [
    ("general", GENERAL),
    ("editor", ENTERING),
    ("editor", EDITING),
    ("transcript", SCROLLING),
    ("transcript", SEARCHING),
    ("lists", SELECTING),
    ("jobs", JOBS),
    ("/resume", RESUMING),
    ("/tree", BRANCHING),
    ("models", CHOOSING_MODELS),
];
