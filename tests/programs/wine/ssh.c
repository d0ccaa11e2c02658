// Stands in for ssh.exe, which Wine lacks: it joins its streams to the port on loopback that is its host.
#include <stdlib.h>
#include <winsock2.h>

static SOCKET server;

static DWORD WINAPI send_input(void *unused) {
    char bytes[4096];
    DWORD count;
    while (ReadFile(GetStdHandle(STD_INPUT_HANDLE), bytes, sizeof bytes, &count, NULL) && count) send(server, bytes, count, 0);
    return shutdown(server, SD_SEND);
}

int main(int count, char **words) {
    WSAStartup(MAKEWORD(2, 2), &(WSADATA){0});
    server = socket(AF_INET, SOCK_STREAM, 0);
    struct sockaddr_in address = {AF_INET, htons(atoi(words[count - 2])), .sin_addr.s_addr = htonl(INADDR_LOOPBACK)};
    if (connect(server, (struct sockaddr *)&address, sizeof address)) return 255;
    CreateThread(NULL, 0, send_input, NULL, 0, NULL);
    char bytes[4096];
    for (int size; (size = recv(server, bytes, sizeof bytes, 0)) > 0;) {
        WriteFile(GetStdHandle(STD_OUTPUT_HANDLE), bytes, size, &(DWORD){0}, NULL);
    }
}
