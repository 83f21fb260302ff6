//! Real files in a throwaway workspace, through the public interface.

mod files;
mod properties;
mod restoring;
mod rig;
mod values;
