//! What keys do beyond the widgets. The ids and the defaults are pi's, where it has the action.

use pinion_widgets::actions;
use pinion_widgets::keys::Action;
use pinion_widgets::keys::actions::{EDITING, ENTERING, SCROLLING, SEARCHING, SELECTING};

actions! {
    /// The actions outside dialogs.
    GENERAL:
    INTERRUPT "app.interrupt" "escape" "Stop, and keep what came";
    CLEAR "app.clear" "ctrl+c" "Stop the run, or clear the editor. Twice, quit";
    EXIT "app.exit" "ctrl+d" "Quit, if the editor is empty";
    SUSPEND "app.suspend" "ctrl+z" "Go to the shell, until fg";
    FOLLOW_UP "app.message.followUp" "alt+enter" "Send once the run has nothing more to do";
    DEQUEUE "app.message.dequeue" "alt+up" "Take back what is queued";
    COPY "app.message.copy" "ctrl+x" "Copy the selection, or the last reply";
    PASTE "app.clipboard.pasteImage" "ctrl+v" "Paste an image as a file, or text";
    EXTERNAL_EDITOR "app.editor.external" "ctrl+g" "Write in your own editor";
    SEARCH_HISTORY "app.history.search" "ctrl+r" "Search earlier prompts";
    UNFOLD "app.tools.expand" "ctrl+o" "Unfold or fold output";
    TOGGLE_THINKING "app.thinking.toggle" "ctrl+t" "Unfold or fold thinking";
    CYCLE_THINKING "app.thinking.cycle" "shift+tab" "The next thinking level";
    SELECT_MODEL "app.model.select" "ctrl+l" "Choose a model";
    NEXT_MODEL "app.model.cycleForward" "ctrl+p" "The next model";
    PREVIOUS_MODEL "app.model.cycleBackward" "ctrl+shift+p alt+p" "The model before";
    NEW_SESSION "app.session.new" "" "As /new";
    OPEN_TREE "app.session.tree" "" "As /tree";
    FORK_SESSION "app.session.fork" "" "As /fork";
    RESUME_SESSION "app.session.resume" "" "As /resume";
}

actions! {
    /// The actions in `/resume`.
    RESUMING:
    TOGGLE_PATH "app.session.togglePath" "ctrl+p" "Show where each is saved";
    TOGGLE_SORT "app.session.toggleSort" "ctrl+s" "Sort by last use or by start";
    TOGGLE_NAMED "app.session.toggleNamedFilter" "ctrl+n" "Only those with a name";
    RENAME "app.session.rename" "ctrl+r" "Name it";
    DELETE "app.session.delete" "ctrl+d" "Delete it";
    DELETE_UNLESS_TYPING "app.session.deleteNoninvasive" "ctrl+backspace" "Delete it, if nothing is typed";
}

actions! {
    /// The actions in `/tree`.
    BRANCHING:
    FOLD_OR_UP "app.tree.foldOrUp" "alt+left ctrl+left" "Fold a branch, or go to its start";
    UNFOLD_OR_DOWN "app.tree.unfoldOrDown" "alt+right ctrl+right" "Unfold a branch, or go to the next";
    EDIT_LABEL "app.tree.editLabel" "shift+l" "Label an entry";
    TOGGLE_TIMES "app.tree.toggleLabelTimestamp" "shift+t" "Show times";
    FILTER_DEFAULT "app.tree.filter.default" "ctrl+d" "Show the usual entries";
    FILTER_NO_TOOLS "app.tree.filter.noTools" "ctrl+t" "Leave out tools";
    FILTER_USER "app.tree.filter.userOnly" "ctrl+u" "Only prompts";
    FILTER_LABELED "app.tree.filter.labeledOnly" "ctrl+l" "Only those with a label";
    FILTER_ALL "app.tree.filter.all" "ctrl+a" "Show all entries";
    NEXT_FILTER "app.tree.filter.cycleForward" "ctrl+o" "The next filter";
    PREVIOUS_FILTER "app.tree.filter.cycleBackward" "ctrl+shift+o" "The filter before";
}

actions! {
    /// The actions in `/model`, `/thinking` and `/scoped-models`.
    CHOOSING_MODELS:
    SAVE_MODELS "app.models.save" "ctrl+s" "Save the choice of models in the settings";
    SAVE_THINKING "app.thinking.save" "ctrl+s" "Save the thinking level in the settings";
    ENABLE_ALL "app.models.enableAll" "ctrl+a" "Take all that are shown";
    CLEAR_ALL "app.models.clearAll" "ctrl+x" "Take none that is shown";
    TOGGLE_PROVIDER "app.models.toggleProvider" "ctrl+p" "Take all of this provider, or none";
    MOVE_UP "app.models.reorderUp" "alt+up" "Move it up";
    MOVE_DOWN "app.models.reorderDown" "alt+down" "Move it down";
}

/// All actions, grouped by where they apply.
pub const GROUPS: [(&str, &[&Action]); 9] = [
    ("general", GENERAL),
    ("editor", ENTERING),
    ("editor", EDITING),
    ("transcript", SCROLLING),
    ("transcript", SEARCHING),
    ("lists", SELECTING),
    ("/resume", RESUMING),
    ("/tree", BRANCHING),
    ("models", CHOOSING_MODELS),
];
