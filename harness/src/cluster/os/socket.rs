//! A socket between the user's own processes.

#[cfg(windows)]
pub(crate) use tokio::net::{TcpListener as Listener, TcpStream as Stream};
#[cfg(unix)]
pub(crate) use tokio::net::{UnixListener as Listener, UnixStream as Stream};

/// Listens inside a private folder, and gives the address to connect to.
#[cfg(unix)]
pub(crate) fn listen(dir: &std::path::Path) -> std::io::Result<(Listener, String)> {
    let path = dir.join("socket");
    Ok((Listener::bind(&path)?, path.display().to_string()))
}

/// Listens on loopback, and gives the address to connect to.
#[cfg(windows)]
pub(crate) fn listen(_: &std::path::Path) -> std::io::Result<(Listener, String)> {
    let listener = std::net::TcpListener::bind("127.0.0.1:0")?;
    listener.set_nonblocking(true)?;
    let address = listener.local_addr()?.to_string();
    Ok((Listener::from_std(listener)?, address))
}

/// Puts the command out of reach of Ctrl-C, and of a test runner that ends our process group.
pub(crate) fn detach(command: &mut std::process::Command) {
    #[cfg(unix)]
    std::os::unix::process::CommandExt::process_group(command, 0);
    #[cfg(windows)]
    {
        const NEW_PROCESS_GROUP_WITHOUT_WINDOW: u32 = 0x0800_0200;
        std::os::windows::process::CommandExt::creation_flags(command, NEW_PROCESS_GROUP_WITHOUT_WINDOW);
    }
}
