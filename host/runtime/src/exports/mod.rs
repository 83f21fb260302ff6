//! Calls a plugin's exports, and converts between the contract's types and the host's at that edge.

/// Calls one export on a fresh instance. The values after `holding` are passed last, as handles.
macro_rules! call_export {
    ($caller:expr, $world:ident.$interface:ident.$function:ident($($argument:ident),*) $(, holding $($held:ident),+)?) => {
        $caller.call(move |mut store, linked| {
            Box::pin(async move {
                let plugin = $world::new(linked)?.instantiate_async(&mut store).await?;
                $($(let $held = store.data_mut().hold($held)?;)+)?
                let export = plugin.$interface();
                store.run_concurrent(async |store| export.$function(store $(, $argument)* $($(, $held)+)?).await).await?
            })
        })
    };
}

mod commands;
pub mod compaction;
pub mod hooks;
pub mod messages;
pub mod output;
pub mod provider;
mod served_model;
mod service;
pub mod tool;
mod translator;
