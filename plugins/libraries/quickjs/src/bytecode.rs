//! Compiles a script to bytes, and runs those. rquickjs does so only for ES modules.
#![allow(unsafe_code)]

use std::ffi::CString;

use rquickjs::{Ctx, Error, Result, Value, qjs};

/// # Safety
/// `raw` is an owned value of this context.
unsafe fn checked<'js>(js: &Ctx<'js>, raw: qjs::JSValue) -> Result<Value<'js>> {
    // SAFETY: the caller's.
    let value = unsafe { Value::from_raw(js.clone(), raw) };
    if value.is_exception() { Err(Error::Exception) } else { Ok(value) }
}

pub fn compile(js: &Ctx, file: &str, source: &str) -> Result<Vec<u8>> {
    let (context, file, text) = (js.as_raw().as_ptr(), CString::new(file)?, [source.as_bytes(), b"\0"].concat());
    let (flags, mut size) = (qjs::JS_WRITE_OBJ_BYTECODE | qjs::JS_WRITE_OBJ_STRIP_SOURCE, 0);
    // SAFETY: both texts end in a zero and outlive the call. The buffer has `size` bytes, and is freed once.
    unsafe {
        let only = qjs::JS_EVAL_FLAG_COMPILE_ONLY as i32;
        let compiled =
            checked(js, qjs::JS_Eval(context, text.as_ptr().cast(), source.len() as _, file.as_ptr(), only))?;
        let buffer = qjs::JS_WriteObject(context, &mut size, compiled.as_raw(), flags as i32);
        if buffer.is_null() {
            return Err(Error::Exception);
        }
        let bytes = std::slice::from_raw_parts(buffer, size as usize).to_vec();
        qjs::js_free(context, buffer.cast());
        Ok(bytes)
    }
}

pub fn run<'js>(js: &Ctx<'js>, bytecode: &[u8]) -> Result<Value<'js>> {
    let context = js.as_raw().as_ptr();
    // SAFETY: the bytes come from `compile`. `JS_EvalFunction` takes the function over, so that is not freed here.
    unsafe {
        let read =
            qjs::JS_ReadObject(context, bytecode.as_ptr(), bytecode.len() as _, qjs::JS_READ_OBJ_BYTECODE as i32);
        let function = std::mem::ManuallyDrop::new(checked(js, read)?);
        checked(js, qjs::JS_EvalFunction(context, function.as_raw()))
    }
}
