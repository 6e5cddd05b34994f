fn main() {
    // The image description is embedded, and cargo would not notice a file that is added to it.
    println!("cargo:rerun-if-changed=../../images");
}
