using System;
using System.Collections.Generic;
using System.Threading.Tasks;
using Sightgrid;
using Sightgrid.Samples;
using UnityEngine;

/// <summary>
/// Add this to an empty object and press Play, with a server that has a zone with <c>rooms = true</c>.
/// </summary>
[RequireComponent(typeof(SightgridConnection))]
public sealed class LobbySample : MonoBehaviour
{
    private readonly SampleInput input = new();
    private IReadOnlyList<RoomInfo> rooms = Array.Empty<RoomInfo>();
    private SightgridConnection connection;
    private Task<Reservation> match;
    private Func<Task> clicked;
    private string playerName = "Ann", password = "", status = "";

    private Client Client => connection.Client;

    private void Awake()
    {
        connection = GetComponent<SightgridConnection>();
        connection.enterOnStart = false;
    }

    private void Start()
    {
        Client.Left += left => status = left.Cause == DepartureCause.Unspecified ? "" : $"{left.Cause}: {left.Detail}";
        Client.Disconnected += error => status = error.Message;
    }

    private void OnDisable() => input.Blur();

    // Not in OnGUI, which must draw the same controls each time that it runs in one frame.
    private void Update()
    {
        if (clicked != null) Run(clicked);
        clicked = null;
    }

    private async void Run(Func<Task> action)
    {
        status = "";
        try { await action(); }
        catch (OperationCanceledException) { status = "Cancelled"; }
        catch (Exception error) when (error is SightgridException or ArgumentException) { status = error.Message; }
    }

    private void Button(string text, Func<Task> action)
    {
        if (input.Button(text)) clicked = action;
    }

    private void OnGUI()
    {
        if (Client.Session == null) DrawLogin();
        else if (Client.Room != null) DrawRoom(Client.Room);
        else if (match is { IsCompleted: false }) Button("Stop waiting", Client.CancelMatch);
        else DrawLobby();
        GUILayout.Label(status);
    }

    private void DrawLogin()
    {
        playerName = input.TextField("Name", playerName);
        Button("Log in", async () =>
        {
            await connection.Login(playerName);
            await Refresh();
        });
    }

    private async Task Refresh() => rooms = (await Client.ListRooms(new() { OnlyJoinable = true, Limit = 10 })).Rooms;

    private async Task Take(Task<Reservation> seat) => await connection.Join((await seat).Zone);

    private void DrawLobby()
    {
        password = input.TextField("Room password", password);
        Button("Create", () => Take(Client.CreateRoom(new() { Title = playerName, Password = password })));
        Button("Quick match", () => Take(match = Client.QuickMatch(new() { Size = 2 })));
        Button("Refresh", Refresh);
        foreach (RoomInfo room in rooms)
            Button($"Join {room.Title} ({room.SeatsTaken}/{room.Size})", () => connection.Join(room.Id, password));
    }

    private void DrawRoom(Room room)
    {
        GUILayout.Label(room.Playing ? $"Playing for {room.PlayTime:0} s" : $"Waiting in {room.Id}");
        foreach (Member member in room.Members)
        {
            GUILayout.Label($"{member.Name}: {member.Status}{(member.Ready ? ", ready" : "")}");
            if (room.IsOwner && member != room.Own)
                Button($"Kick {member.Name}", () => Client.KickMember(member.Number));
        }
        if (!room.Playing) Button(room.Own.Ready ? "Not ready" : "Ready", () => Client.SetReady(!room.Own.Ready));
        if (room.IsOwner && room.Playing) Button("Finish", Client.FinishPlay);
        if (room.IsOwner && !room.Playing) Button("Start", Client.StartPlay);
        Button("Leave", Client.Leave);
    }
}
