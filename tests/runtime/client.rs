//! Calls the export `scale(x: f64[n], factor: float)` of a library named `fake`, through its C API.
//!
//!     rustc client.rs -L DIR -l fake -C link-arg=-Wl,-rpath,DIR

use std::ffi::{c_char, c_void, CStr};
use std::ptr::{null, null_mut};

const MSC_F64: i32 = 11;

#[repr(C)]
struct Array {
    data: *mut c_void,
    owner: *mut c_void,
    dtype: i32,
    rank: i32,
    shape: [i64; 32],
    strides: [i64; 32],
}

#[repr(C)]
struct Error {
    status: i32,
    kind: [c_char; 128],
    place: [c_char; 256],
    message: [c_char; 1024],
}

extern "C" {
    fn fake_context_create(options: *const c_void, context: *mut *mut c_void, error: *mut Error) -> i32;
    fn fake_context_destroy(context: *mut c_void);
    fn fake_scale(context: *mut c_void, x: *const Array, factor: f64, result: *mut Array, error: *mut Error) -> i32;
    fn fake_scale_release(result: *mut Array);
}

fn checked(call: impl FnOnce(*mut Error) -> i32) -> Result<(), String> {
    let mut error: Error = unsafe { std::mem::zeroed() };
    match call(&mut error) {
        0 => Ok(()),
        _ => Err(unsafe { CStr::from_ptr(error.message.as_ptr()) }.to_string_lossy().into_owned()),
    }
}

struct Model(*mut c_void);

impl Model {
    fn new() -> Result<Model, String> {
        let mut context = null_mut();
        checked(|error| unsafe { fake_context_create(null(), &mut context, error) })?;
        Ok(Model(context))
    }

    fn scale(&self, values: &[f64], factor: f64) -> Result<Vec<f64>, String> {
        let (mut x, mut y): (Array, Array) = unsafe { std::mem::zeroed() };
        (x.data, x.dtype, x.rank) = (values.as_ptr() as *mut c_void, MSC_F64, 1);
        (x.shape[0], x.strides[0]) = (values.len() as i64, 8);
        checked(|error| unsafe { fake_scale(self.0, &x, factor, &mut y, error) })?;
        let element = |at: i64| unsafe { *(y.data.byte_offset((at * y.strides[0]) as isize) as *const f64) };
        let scaled = (0..y.shape[0]).map(element).collect();
        unsafe { fake_scale_release(&mut y) };
        Ok(scaled)
    }
}

impl Drop for Model {
    fn drop(&mut self) {
        unsafe { fake_context_destroy(self.0) }
    }
}

fn main() -> Result<(), String> {
    println!("{:?}", Model::new()?.scale(&[1.0, 2.0, 3.0], 2.0)?);
    Ok(())
}
